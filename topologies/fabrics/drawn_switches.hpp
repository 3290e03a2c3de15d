#pragma once

#include <vector>

#include "topologies/fabrics/inventory.hpp"
#include "topologies/fabrics/switch_fabric.hpp"

namespace rackcast {

// The switches of a drawn graph that have more cables than ports, and what each would take to build.
std::vector<OverfullSwitch> find_overfull_switches(const Cluster& cluster, const Wiring& wiring);

}  // namespace rackcast
