#include "host/connection.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "host/text.hpp"

namespace rackcast::kit {
namespace {

constexpr size_t message_header_bytes = 5;
constexpr size_t longest_message_bytes = size_t{64} << 20;
constexpr double send_timeout_s = 30;

void switch_on(const Descriptor& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.get(), level, option, &on, sizeof on);
}

/// Bounds `connect` as well as `send`.
void set_send_timeout(const Descriptor& socket, double seconds) {
  const timeval time{static_cast<time_t>(seconds), static_cast<suseconds_t>(1e6 * std::fmod(seconds, 1))};
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &time, sizeof time);
}

}  // namespace

Connection::Connection(Descriptor socket) : socket_(std::move(socket)) {
  switch_on(socket_, IPPROTO_TCP, TCP_NODELAY);
  set_send_timeout(socket_, send_timeout_s);
}

Connection Connection::open(const Address& address, double timeout_s) {
  const addrinfo wanted{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &wanted, &found)) {
    throw std::runtime_error(gai_strerror(error));
  }
  sockaddr target = *found->ai_addr;
  freeaddrinfo(found);

  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  set_send_timeout(socket, timeout_s);
  if (connect(socket.get(), &target, sizeof target) != 0) {
    throw std::runtime_error(errno == EINPROGRESS ? "no answer" : std::strerror(errno));
  }
  return Connection(std::move(socket));
}

void Connection::send(const Message& message) const {
  std::string bytes(message_header_bytes, static_cast<char>(message.kind));
  const uint32_t length = htonl(message.body.size());
  std::memcpy(&bytes[1], &length, sizeof length);
  bytes += message.body;
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent <= 0) {
      shutdown(socket_.get(), SHUT_RDWR);
      return;
    }
    rest.remove_prefix(sent);
  }
}

std::optional<Message> Connection::receive() {
  while (!ended_) {
    if (unread_.size() >= message_header_bytes) {
      uint32_t length = 0;
      std::memcpy(&length, &unread_[1], sizeof length);
      length = ntohl(length);
      ended_ = length > longest_message_bytes;
      if (unread_.size() >= message_header_bytes + length) {
        Message message{static_cast<Message::Kind>(unread_[0]), unread_.substr(message_header_bytes, length)};
        unread_.erase(0, message_header_bytes + length);
        return message;
      }
    }
    std::array<char, 16384> block{};
    const ssize_t length = recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
    if (length < 0 && (errno == EAGAIN || errno == EINTR)) break;
    if (length > 0) {
      unread_.append(block.data(), length);
    } else {
      ended_ = true;
    }
  }
  return std::nullopt;
}

Listener::Listener(int port, bool loopback_only)
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  switch_on(socket_, SOL_SOCKET, SO_REUSEADDR);
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(port),
                            .sin_addr = {htonl(loopback_only ? INADDR_LOOPBACK : INADDR_ANY)}};
  if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(socket_.get(), SOMAXCONN) != 0) {
    throw UsageError(with_errno(printed("cannot listen on port %d", port)) + "; name another with --rendezvous");
  }
}

int Listener::port() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

std::optional<Connection> Listener::accept() const {
  Descriptor socket(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (socket) return Connection(std::move(socket));
  if (errno == EMFILE) throw std::runtime_error("too many ranks for the limit on open files; raise it with ulimit -n");
  return std::nullopt;
}

void wait_for_input(const std::vector<int>& descriptors, double seconds) {
  std::vector<pollfd> watched;
  watched.reserve(descriptors.size());
  for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
  poll(watched.data(), watched.size(), static_cast<int>(seconds * 1e3));
}

}  // namespace rackcast::kit
