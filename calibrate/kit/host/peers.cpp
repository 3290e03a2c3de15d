#include "host/peers.hpp"

#include <condition_variable>
#include <cstdlib>
#include <list>
#include <mutex>
#include <thread>

#include "host/sampling.hpp"
#include "host/text.hpp"

namespace rackcast::kit {

/// Owns the connections and the thread that reads them.
class Peers::Switchboard {
 public:
  Switchboard(int rank, std::vector<Connection> connections, Watch watch) : rank_(rank), watch_(std::move(watch)) {
    for (Connection& connection : connections) {
      lines_.push_back({.rank = rank == 0 ? static_cast<int>(lines_.size()) + 1 : 0});
      lines_.back().connection = std::move(connection);
    }
    watcher_ = std::thread([this] { keep_watch(); });
  }

  ~Switchboard() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    watcher_.join();
  }

  void send_to_all(const Message& message) {
    const std::lock_guard lock(sending_);
    for (const Line& line : lines_) line.connection.send(message);
  }

  /// The next data or goodbye from the connection at `index`.
  std::string next_from(size_t index) {
    std::unique_lock lock(mutex_);
    std::list<std::string>& inbox = lines_[index].inbox;
    waiting_ = true;
    arrived_.wait(lock, [&] { return !inbox.empty() || failure_; });
    waiting_ = false;
    if (failure_) throw std::runtime_error(*failure_);
    std::string body = std::move(inbox.front());
    inbox.pop_front();
    return body;
  }

  void note_progress(const std::string* activity = nullptr) {
    const std::lock_guard lock(mutex_);
    working_s_ = 0;
    if (activity) activity_ = *activity;
  }

  /// False where the job had failed already.
  bool declare_failure(const std::string& reason) {
    {
      const std::lock_guard lock(mutex_);
      if (failure_) return false;
      failure_ = reason;
    }
    send_to_all({Message::Kind::failure, reason});
    return true;
  }

  size_t lines() const { return lines_.size(); }

 private:
  struct Line {
    int rank;
    Connection connection;
    std::list<std::string> inbox;
    double silent_s = 0;
    bool said_goodbye = false;
  };

  void keep_watch() {
    constexpr double tick_s = 0.05;
    double last_tick = now_s();
    double last_sign_of_life = last_tick;
    for (;;) {
      std::vector<int> descriptors;
      for (const Line& line : lines_) {
        if (!line.said_goodbye) descriptors.push_back(line.connection.descriptor());
      }
      wait_for_input(descriptors, tick_s);
      // Capped, so that time for which the whole job was suspended is held against no one.
      const double passed_s = std::min(now_s() - last_tick, 4 * tick_s);
      last_tick = now_s();

      std::unique_lock lock(mutex_);
      if (stopping_ || failure_) return;
      const std::optional<std::string> trouble = look_for_trouble(passed_s);
      lock.unlock();
      if (trouble && declare_failure(*trouble) && watch_.on_failure) watch_.on_failure(*trouble);
      arrived_.notify_all();
      if (last_tick - last_sign_of_life > watch_.silence_s / 10) {
        send_to_all({Message::Kind::alive, ""});
        last_sign_of_life = last_tick;
      }
    }
  }

  std::optional<std::string> look_for_trouble(double passed_s) {
    for (Line& line : lines_) {
      line.silent_s += passed_s;
      while (std::optional<Message> message = line.connection.receive()) {
        line.silent_s = 0;
        if (message->kind == Message::Kind::failure) return message->body;
        if (message->kind == Message::Kind::goodbye) line.said_goodbye = true;
        if (message->kind != Message::Kind::alive) line.inbox.push_back(std::move(message->body));
      }
      if (line.said_goodbye) continue;
      if (line.connection.ended()) return printed("lost rank %d during %s", line.rank, activity_.c_str());
      if (line.silent_s > watch_.silence_s) {
        return printed("timed out after %g s without a word from rank %d, during %s", watch_.silence_s, line.rank,
                       activity_.c_str());
      }
    }
    working_s_ = waiting_ ? 0 : working_s_ + passed_s;
    if (working_s_ <= watch_.stall_s) return std::nullopt;
    return printed("rank %d was stuck for %g s in %s. NCCL_DEBUG=INFO may tell why; --timeout allows longer", rank_,
                   watch_.stall_s, activity_.c_str());
  }

  const int rank_;
  const Watch watch_;
  std::vector<Line> lines_;
  std::mutex sending_;

  std::mutex mutex_;  // Guards the inboxes and what follows.
  std::condition_variable arrived_;
  std::string activity_ = "start-up";
  std::optional<std::string> failure_;
  double working_s_ = 0;
  bool waiting_ = false;
  bool stopping_ = false;

  std::thread watcher_;
};

Peers::Peers(int rank, int ranks, std::vector<Connection> connections, Watch watch)
    : rank_(rank),
      ranks_(ranks),
      switchboard_(std::make_unique<Switchboard>(rank, std::move(connections), std::move(watch))) {}

Peers::~Peers() = default;

std::vector<std::string> Peers::exchange(const std::string& value) {
  switchboard_->note_progress();
  std::vector<std::string> values;
  if (rank_ == 0) {
    values.push_back(value);
    for (int rank = 1; rank < ranks_; ++rank) values.push_back(switchboard_->next_from(rank - 1));
    std::string packed;
    for (const std::string& each : values) packed.append(printed("%zu:", each.size())).append(each);
    switchboard_->send_to_all({Message::Kind::data, packed});
    return values;
  }
  switchboard_->send_to_all({Message::Kind::data, value});
  const std::string packed = switchboard_->next_from(0);
  for (size_t start = 0; start < packed.size(); start += values.back().size()) {
    const size_t length = std::strtoul(&packed[start], nullptr, 10);
    start = std::min(packed.find(':', start), packed.size()) + 1;
    values.push_back(packed.substr(start, length));
  }
  if (std::ssize(values) != ranks_) throw std::runtime_error("the ranks are out of step; give all the same options");
  return values;
}

std::vector<double> Peers::exchange(double value) {
  std::vector<double> values;
  values.reserve(ranks_);
  for (const std::string& text : exchange(printed("%a", value))) values.push_back(std::strtod(text.c_str(), nullptr));
  return values;
}

void Peers::set_activity(const std::string& activity) { switchboard_->note_progress(&activity); }

void Peers::give_up(const std::string& reason) {
  switchboard_->declare_failure(printed("rank %d failed: %s", rank_, reason.c_str()));
}

void Peers::finish() {
  switchboard_->send_to_all({Message::Kind::goodbye, ""});
  for (size_t index = 0; index < switchboard_->lines(); ++index) switchboard_->next_from(index);
}

}  // namespace rackcast::kit
