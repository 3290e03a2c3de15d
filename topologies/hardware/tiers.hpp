#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace rackcast {

// The tiers of links, from the inside of a node outwards.
enum class Tier : std::uint8_t {
  scale_up,
  pcie,
  sockets,
  node_leaf,
  leaf_spine,
  spine_core,
  group_local,
  group_global,
  site_link
};
constexpr int tier_count = 9;

// For people: "scale-up", "PCIe", "node-leaf", ...
std::string tier_name(Tier tier);

// How hard a tier worked during a job.
struct TierLoad {
  Tier tier = Tier::scale_up;
  double mean = 0;    // of its busiest link, over the whole job: 0 to 1
  double peak = 0;    // of its busiest link, under the most demanding transfer running alone: 1 where it sets the pace
  double others = 0;  // the most that neighbours ask of one of the job's links, over their steps; it can exceed 1
};

// The mean load of the busiest link between switches, in the tiers up to `outermost`.
double load_between_switches(std::span<const TierLoad> tiers, Tier outermost = Tier::site_link);

}  // namespace rackcast
