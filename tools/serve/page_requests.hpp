#pragma once

#include "tools/serve/site.hpp"

namespace rackcast::serve {

// POST /app/NAME, which only the page uses; page/server.ts is the other end. The request's first line is JSON, which
// gives the sizes of the scenario and of the files whose bytes follow it. The reply is JSON lines, which end with an
// `answer` or with a fault.
HttpReply answer_page(const Site& site, HttpRequest request);

}  // namespace rackcast::serve
