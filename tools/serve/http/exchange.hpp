#pragma once

#include <functional>

#include "tools/serve/http/connection.hpp"
#include "tools/serve/http/message.hpp"

namespace rackcast::serve {

using HttpHandler = std::function<HttpReply(HttpRequest)>;

// Reads one request and sends its reply. The handler sees only requests that are whole, within the limits, and from a
// program on this machine or a page of the server at `port`.
void exchange(Connection& connection, int port, const HttpHandler& handler);

}  // namespace rackcast::serve
