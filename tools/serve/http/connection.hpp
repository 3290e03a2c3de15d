#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>

namespace rackcast::serve {

// One client's socket, for one request. No call waits without limit, or once the server is stopping.
class Connection {
 public:
  Connection(int descriptor, std::chrono::seconds sending_time, const std::atomic<bool>& stopping)
      : socket_(descriptor), sending_time_(sending_time), deadline_(Clock::now() + sending_time), stopping_(stopping) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Appends what arrives next. False once the client has finished, or has used up its time for sending.
  bool receive(std::string& unread);
  void send(std::string_view bytes);

  std::chrono::seconds sending_time() const { return sending_time_; }
  bool is_late() const { return Clock::now() >= deadline_; }
  // Cheap, and for any thread. Once true, it stays so.
  bool abandoned();

 private:
  using Clock = std::chrono::steady_clock;

  bool wait_for(short event, Clock::time_point until) const;

  int socket_;
  std::chrono::seconds sending_time_;
  Clock::time_point deadline_;
  const std::atomic<bool>& stopping_;
  std::atomic<bool> gone_ = false;
  std::atomic<Clock::time_point> next_look_{};
};

}  // namespace rackcast::serve
