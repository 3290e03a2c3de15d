#pragma once

#include <vector>

#include "scenarios/study/result.hpp"

namespace rackcast {

// Warns each result of what the user's calibration measured for another of them, but not for it.
void warn_of_uneven_calibration(std::vector<Result>& results);

}  // namespace rackcast
