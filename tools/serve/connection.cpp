#include "tools/serve/connection.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "tools/serve/http.hpp"

namespace rackcast::serve {
namespace {

constexpr std::chrono::milliseconds between_looks{5};
constexpr std::chrono::seconds longest_unread_reply{10};
constexpr std::chrono::seconds longest_farewell{3};
constexpr int poll_ms = 100;

}  // namespace

// Closing on unread bytes would reset the connection, and a client that is still sending would lose its refusal.
Connection::~Connection() {
  ::shutdown(socket_, SHUT_WR);
  const Clock::time_point until = Clock::now() + longest_farewell;
  while (wait_for(POLLIN, until) && ::recv(socket_, buffer_.data(), buffer_.size(), 0) > 0) {
  }
  ::close(socket_);
}

bool Connection::too_large() const { return received_ > allowed_; }

void Connection::expect_body() { allowed_ += largest_request; }

bool Connection::abandoned() {
  if (gone_ || stopping_) return true;
  const Clock::time_point now = Clock::now();
  if (now < next_look_.load()) return false;
  next_look_ = now + between_looks;
  pollfd watched{socket_, POLLRDHUP, 0};
  if (::poll(&watched, 1, 0) > 0) gone_ = true;
  return gone_;
}

bool Connection::wait_for(short event, Clock::time_point until) const {
  pollfd watched{socket_, event, 0};
  while (Clock::now() < until && !stopping_) {
    if (::poll(&watched, 1, poll_ms) > 0) return true;
  }
  return false;
}

bool Connection::is_readable() const { return first_ < last_ || wait_for(POLLIN, deadline_); }

bool Connection::is_writable() const { return wait_for(POLLOUT, Clock::now() + longest_unread_reply); }

ssize_t Connection::read(char* into, std::size_t size) {
  if (first_ == last_) {
    if (too_large()) return -1;
    too_slow_ = !is_readable();
    const ssize_t count = too_slow_ ? -1 : ::recv(socket_, buffer_.data(), buffer_.size(), 0);
    if (count <= 0) return count;
    first_ = 0;
    last_ = static_cast<std::size_t>(count);
    received_ += last_;
  }
  const std::size_t count = std::min(size, last_ - first_);
  std::copy_n(buffer_.data() + first_, count, into);
  first_ += count;
  return static_cast<ssize_t>(count);
}

ssize_t Connection::write(const char* from, std::size_t size) {
  for (std::size_t sent = 0; sent < size;) {
    const ssize_t count = is_writable() ? ::send(socket_, from + sent, size - sent, MSG_NOSIGNAL | MSG_DONTWAIT) : -1;
    if (count < 0) {
      gone_ = true;
      return -1;
    }
    sent += static_cast<std::size_t>(count);
  }
  return static_cast<ssize_t>(size);
}

}  // namespace rackcast::serve
