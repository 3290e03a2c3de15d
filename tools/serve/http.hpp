#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "sim/error.hpp"

namespace rackcast::serve {

constexpr std::size_t largest_request = std::size_t{32} << 20;
constexpr std::chrono::seconds longest_sending{10};

struct HttpRequest {
  std::string method, path;
  std::multimap<std::string, std::string> query;
  std::string body;
  std::map<std::string, std::string> parts;  // of the page's multipart forms, by name
  // Whether its client has gone, or the server is stopping. For any thread, until the reply has been sent.
  std::function<bool()> abandoned;
};

using SendPiece = std::function<void(std::string_view)>;

struct HttpReply {
  int status = 200;
  std::string body{};
  std::string type = "application/json";
  std::function<void(const SendPiece&)> pieces{};  // in place of a body; it must not throw
};

// {"error", "file", "key", "value", "problem", "remedy"}
HttpReply fault_reply(int status, const Fault& fault);

// HTTP on 127.0.0.1, for programs on this machine and for its own pages alone.
class HttpServer {
 public:
  using Handler = std::function<HttpReply(HttpRequest)>;

  // Starts to answer, on other threads. Port 0 takes a free one. Throws InputError where the port cannot be had.
  HttpServer(int port, std::chrono::seconds sending_time, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  // Abandons every request, and waits for their work to stop.
  ~HttpServer();

  int port() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace rackcast::serve
