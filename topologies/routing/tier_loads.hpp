#pragma once

#include <span>
#include <vector>

#include "sim/executor.hpp"
#include "sim/timeline.hpp"
#include "topologies/hardware/links.hpp"

namespace rackcast {

// How full each tier was while each demand moved its `moved` bytes a flow within `duration`.
std::vector<TierLoad> tier_loads(const Links& links, std::span<const Demand> demands, std::span<const Bytes> moved,
                                 Seconds duration);

// The load of each tier's fullest link over time, from an execution that recorded its rates.
std::vector<Timeline::Counter> tier_counters(const Links& links, std::span<const Demand> demands,
                                             const Execution& execution);

}  // namespace rackcast
