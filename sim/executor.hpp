#pragma once

#include <span>

#include "sim/simulation.hpp"

namespace rackcast {

// Runs one graph to its end, in a simulation of its own. Throws Deadlock where it cannot end.
Execution execute(const TaskGraph& graph, std::span<const Demand> demands, bool record_rates = false);
// The same among other work, which is left unfinished. The rates recorded are the graph's own.
Execution execute(const TaskGraph& graph, std::span<const Demand> demands, const Surroundings& surroundings,
                  bool record_rates = false);

}  // namespace rackcast
