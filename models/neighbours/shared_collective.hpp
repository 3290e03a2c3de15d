#pragma once

#include "models/collectives/collective.hpp"
#include "models/neighbours/rhythm.hpp"

namespace rackcast {

// On the nodes of `options.neighbours`, and among them: a size's time is the mean of calls made at any moment of their
// steps. The peak rate and the size that reaches it are of the job alone.
CollectiveResult simulate_shared_collective(const CollectiveJob& job, const Profile& profile,
                                            const SimulationOptions& options);

// The sizes in turn, with no pause between them, under the median hash. The allocation must outlive it.
Rhythm collective_rhythm(const CollectiveJob& job, const Allocation& allocation, const Profile& profile,
                         std::uint64_t seed);

}  // namespace rackcast
