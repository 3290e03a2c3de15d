#pragma once

#include <cstdint>
#include <vector>

#include "topologies/hardware/machine.hpp"
#include "topologies/hardware/tiers.hpp"

namespace rackcast {

struct CableRun {
  Tier tier = Tier::node_leaf;
  std::int64_t cables = 0;
  DataRate rate;
};

// The network's parts, counted from the wiring that is simulated. A dragonfly's switches count as leaves.
struct Inventory {
  std::int64_t nics = 0;
  std::int64_t leaves = 0, spines = 0, cores = 0;
  std::vector<CableRun> runs;  // one for each tier and rate in use
  int pods = 1;                // or dragonfly groups
  int nics_per_leaf = 0;

  std::int64_t cables(Tier tier) const;
};

// Throws InputError where the cluster cannot be wired as described.
Inventory take_inventory(const Cluster& cluster);
Inventory take_inventory(const Machine& machine);

}  // namespace rackcast
