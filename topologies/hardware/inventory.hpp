#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "topologies/hardware/cluster.hpp"

namespace rackcast {

// The tiers of links, from the inside of a node outwards.
enum class Tier : std::uint8_t { scale_up, pcie, node_leaf, leaf_spine, spine_core, group_local, group_global };
constexpr int tier_count = 7;

// For people: "scale-up", "PCIe", "node-leaf", ...
std::string tier_name(Tier tier);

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

// How hard a tier worked during a job.
struct TierLoad {
  Tier tier = Tier::scale_up;
  double mean = 0;  // of its busiest link, over the whole job: 0 to 1
  double peak = 0;  // of its busiest link, under the most demanding transfer running alone: 1 where it sets the pace
};

}  // namespace rackcast
