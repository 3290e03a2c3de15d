#pragma once

#include <string>

#include "tools/report/views/study_views.hpp"

namespace rackcast {

// The prediction of a job under its first plan, the other plan beside that, and the fit on which both rest.
Document calibrated_view(const std::string& title, const Comparison& plans, Document fit, Detail detail);

}  // namespace rackcast
