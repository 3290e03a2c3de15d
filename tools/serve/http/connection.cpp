#include "tools/serve/http/connection.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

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
  deadline_ = Clock::now() + longest_farewell;
  for (std::string ignored; receive(ignored);) ignored.clear();
  ::close(socket_);
}

bool Connection::receive(std::string& unread) {
  std::array<char, 16'384> bytes{};
  const ssize_t count = wait_for(POLLIN, deadline_) ? ::recv(socket_, bytes.data(), bytes.size(), 0) : 0;
  if (count > 0) unread.append(bytes.data(), static_cast<std::size_t>(count));
  return count > 0;
}

void Connection::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const bool has_room = wait_for(POLLOUT, Clock::now() + longest_unread_reply);
    const ssize_t count = has_room ? ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT) : -1;
    if (count < 0) {
      gone_ = true;
      ::shutdown(socket_, SHUT_WR);  // so that later pieces fail at once
      return;
    }
    bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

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

}  // namespace rackcast::serve
