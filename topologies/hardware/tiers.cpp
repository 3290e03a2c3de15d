#include "topologies/hardware/tiers.hpp"

#include <algorithm>
#include <array>

namespace rackcast {

std::string tier_name(Tier tier) {
  static constexpr std::array<const char*, tier_count> names{"scale-up",    "PCIe",         "socket-socket",
                                                             "node-leaf",   "leaf-spine",   "spine-core",
                                                             "group-local", "group-global", "site-site"};
  return names.at(static_cast<std::size_t>(tier));
}

double load_between_switches(std::span<const TierLoad> tiers, Tier outermost) {
  double load = 0;
  for (const TierLoad& tier : tiers) {
    if (tier.tier > Tier::node_leaf && tier.tier <= outermost) load = std::max(load, tier.mean);
  }
  return load;
}

}  // namespace rackcast
