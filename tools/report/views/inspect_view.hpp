#pragma once

#include "calibrate/readers/inspect.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

Document inspect_view(const Inspection& inspection);

}  // namespace rackcast
