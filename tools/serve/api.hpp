#pragma once

#include "tools/serve/site.hpp"

namespace rackcast::serve {

// /api/COMMAND: what `rackcast COMMAND --json` prints for the request's body. Throws InputError or StudyCancelled.
HttpReply answer_command(const Site& site, const HttpRequest& request);

}  // namespace rackcast::serve
