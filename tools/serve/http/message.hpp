#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "sim/error.hpp"

namespace rackcast::serve {

constexpr std::size_t largest_request = std::size_t{32} << 20;

struct HttpRequest {
  std::string method, path;
  std::multimap<std::string, std::string> query;
  std::string body;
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

}  // namespace rackcast::serve
