#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "topologies/hardware/machine.hpp"
#include "topologies/hardware/tiers.hpp"

namespace rackcast {

struct CableRun {
  Tier tier = Tier::node_leaf;
  std::int64_t cables = 0;
  DataRate rate;
};

// A drawn switch with more cables than ports, as the switches that it would take.
struct OverfullSwitch {
  std::string name;
  int level = 0;  // 0 for a leaf, 1 for a spine, 2 for a core
  std::int64_t ports_used = 0;
  std::int64_t top_switches = 0;
  int added_levels = 0;             // below those, each with a cable for every port used
  std::int64_t lower_switches = 0;  // in each such level

  std::int64_t switches() const { return top_switches + added_levels * lower_switches; }
};

// The network's parts, counted from the wiring that is simulated. A dragonfly's switches count as leaves.
struct Inventory {
  std::int64_t nics = 0;
  std::int64_t leaves = 0, spines = 0, cores = 0;
  std::vector<CableRun> runs;  // one for each tier and rate in use
  int pods = 1;                // or dragonfly groups
  int nics_per_leaf = 0;
  std::vector<OverfullSwitch> overfull;  // counted above as what they would take

  std::int64_t cables(Tier tier) const;
};

// Throws InputError where the cluster cannot be wired as described.
Inventory take_inventory(const Cluster& cluster);
Inventory take_inventory(const Machine& machine);

}  // namespace rackcast
