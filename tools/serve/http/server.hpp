#pragma once

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "tools/serve/http/exchange.hpp"

namespace rackcast::serve {

constexpr std::chrono::seconds longest_sending{10};

// HTTP on 127.0.0.1, for programs on this machine and for its own pages alone.
class HttpServer {
 public:
  // Starts to answer, on other threads. Port 0 takes a free one. Throws InputError where the port cannot be had.
  HttpServer(int wanted_port, std::chrono::seconds sending_time, HttpHandler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  // Abandons every request, and waits for their work to stop.
  ~HttpServer();

  int port() const { return port_; }

 private:
  void listen_on(int wanted_port);
  void take_clients() const;

  std::chrono::seconds sending_time_;
  HttpHandler handler_;
  int socket_ = -1, port_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace rackcast::serve
