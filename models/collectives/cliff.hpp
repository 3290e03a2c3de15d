#pragma once

#include <cstdint>

#include "models/collectives/tuner.hpp"

namespace rackcast {

// NCCL chooses blind to the fabric, so on a congested one its choice can be far slower than another. This adds a
// warning for the size at which that costs most, with the setting that avoids it. Its times are of the job alone.
void warn_of_cliff(CollectiveResult& result, const CollectiveJob& job, const Group& group, const Allocation& allocation,
                   const Tuner& tuner, std::uint64_t seed);

}  // namespace rackcast
