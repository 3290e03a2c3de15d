#pragma once

#include "models/simulation_options.hpp"
#include "sim/surroundings.hpp"

namespace rackcast {

class Allocation;

// `surroundings` on the network model that `options` ask for, unless they name one already. On rates they come back
// as they are. Runs on queues add to `options.pauses`, and need the allocation's hardware to outlive them. Throws
// InputError where the job is too large for queues.
Surroundings on_chosen_network(const Allocation& allocation, const SimulationOptions& options,
                               Surroundings surroundings = {});
// The same on queues, whatever `options` ask for and however large the cluster.
Surroundings on_queues(const Allocation& allocation, const SimulationOptions& options, Surroundings surroundings);

}  // namespace rackcast
