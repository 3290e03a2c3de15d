#include "tools/serve/http/server.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <new>
#include <utility>

namespace rackcast::serve {
namespace {

constexpr int most_connections = 32;  // at once; the rest wait their turn

}  // namespace

HttpServer::HttpServer(int wanted_port, std::chrono::seconds sending_time, HttpHandler handler)
    : sending_time_(sending_time), handler_(std::move(handler)) {
  listen_on(wanted_port);
  for (int count = 0; count < most_connections; ++count) threads_.emplace_back([this] { take_clients(); });
}

HttpServer::~HttpServer() {
  stopping_ = true;
  ::shutdown(socket_, SHUT_RDWR);  // wakes those that wait for a client
  for (std::thread& thread : threads_) thread.join();
  ::close(socket_);
}

void HttpServer::listen_on(int wanted_port) {
  socket_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int yes = 1;
  ::setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);  // so that a restart can have its port again
  ::setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(wanted_port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const any_address = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(socket_, any_address, size) != 0 || ::listen(socket_, SOMAXCONN) != 0 ||
      ::getsockname(socket_, any_address, &size) != 0) {
    const int cause = errno;
    ::close(socket_);
    refuse("--port", std::to_string(wanted_port),
           cause == EADDRINUSE ? "another program is using this port"
                               : fmt::format("it cannot be listened on ({})", std::strerror(cause)),
           "choose another, or use --port 0 for any that is free");
  }
  port_ = ntohs(address.sin_port);
}

void HttpServer::take_clients() const {
  while (!stopping_) {
    const int client = ::accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC);
    if (client < 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));  // out of descriptors, perhaps
      continue;
    }
    try {
      Connection connection(client, sending_time_, stopping_);
      exchange(connection, port_, handler_);
    } catch (const std::bad_alloc&) {
      continue;  // this client goes without, and the others are served
    }
  }
}

}  // namespace rackcast::serve
