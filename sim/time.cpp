#include "sim/time.hpp"

#include <fmt/core.h>

#include <cmath>

#include "sim/error.hpp"

namespace rackcast {

void Time::refuse_duration(Seconds duration) {
  ensure(!std::isnan(duration.value), "a duration is not a number");
  refuse("workload", "", fmt::format("it would take {:.3g} s, and at most a century is simulated", duration.value),
         "check the units of its sizes and of the cluster's rates");
}

}  // namespace rackcast
