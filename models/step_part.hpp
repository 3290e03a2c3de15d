#pragma once

#include <string>

#include "sim/quantity.hpp"

namespace rackcast {

// One line of a breakdown of time. Each workload's result lists its names.
struct StepPart {
  std::string name;
  Seconds time;
};

}  // namespace rackcast
