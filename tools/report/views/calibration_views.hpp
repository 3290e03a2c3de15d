#pragma once

#include <string>

#include "calibrate/fit/calibration.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

Document validation_view(const Validation& validation);
Document calibration_view(const Calibration& calibration, const std::string& profile_path);

}  // namespace rackcast
