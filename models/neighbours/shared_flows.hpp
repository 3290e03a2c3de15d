#pragma once

#include "models/flows/flows.hpp"

namespace rackcast {

// On the nodes of `options.neighbours`, and among them: each time is the mean over several moments of their steps. As a
// neighbour, the job starts all its flows again whenever the last has ended.
FlowsResult simulate_shared_flows(const FlowsJob& job, const SimulationOptions& options);

}  // namespace rackcast
