#pragma once

#include "tools/serve/site.hpp"

namespace rackcast::serve {

// POST /app/NAME, which only the page uses; page/server.ts is the other end. The request is a multipart form. Its part
// "ask" is JSON, whose `files` name the parts "0", "1" and so on. The reply is JSON lines, which end with an `answer`
// or with a fault.
HttpReply answer_page(const Site& site, HttpRequest request);

}  // namespace rackcast::serve
