#pragma once

#include "tools/ask/reply.hpp"

namespace rackcast::serve {

// The report's own document, with each section as HTML under one of the page's tabs, and the prices that the sliders
// start from. `View` in page/types.ts describes it.
Json view_json(const Reply& reply);

}  // namespace rackcast::serve
