#pragma once

#include <httplib.h>

#include <array>
#include <atomic>
#include <chrono>

namespace rackcast::serve {

// One client's socket, for one request. cpp-httplib's own stream limits each pause but not the whole of a request, and
// does not tell a handler that its client has gone.
class Connection final : public httplib::Stream {
 public:
  using Clock = std::chrono::steady_clock;

  Connection(int descriptor, Clock::duration sending_time, const std::atomic<bool>& stopping)
      : socket_(descriptor), deadline_(Clock::now() + sending_time), stopping_(stopping) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override;

  bool too_slow() const { return too_slow_; }
  bool too_large() const;
  // Cheap, and for any thread. Once true, it stays so.
  bool abandoned();
  // Before this, only as much is read as a request's head may take.
  void expect_body();

  bool is_readable() const override;
  bool is_writable() const override;
  ssize_t read(char* into, std::size_t size) override;
  ssize_t write(const char* from, std::size_t size) override;
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return socket_; }

 private:
  bool wait_for(short event, Clock::time_point until) const;

  int socket_;
  Clock::time_point deadline_;
  const std::atomic<bool>& stopping_;
  std::array<char, 16'384> buffer_{};
  std::size_t first_ = 0, last_ = 0;  // of what is unread in the buffer
  std::size_t received_ = 0, allowed_ = 65'536;
  bool too_slow_ = false;
  std::atomic<bool> gone_ = false;
  std::atomic<Clock::time_point> next_look_{};
};

}  // namespace rackcast::serve
