#pragma once

#include <span>

#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {

// The chart of cost against a user's speed, with a line for each view that has a frontier. Its table gives one
// frontier's points, or sets several side by side at round speeds.
void add_frontiers(Document& document, std::span<const WorkloadView> views);

}  // namespace rackcast
