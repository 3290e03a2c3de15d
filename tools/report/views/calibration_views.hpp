#pragma once

#include <string>

#include "calibrate/fit/calibration.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

Document validation_view(const Validation& validation);
Document calibration_view(const Calibration& calibration, const std::string& profile_path);
// A prediction, with the fit that it rests on told after its first section.
Document with_calibration(Document prediction, Document fit);

}  // namespace rackcast
