#include "topologies/hardware/tiers.hpp"

#include <array>

namespace rackcast {

std::string tier_name(Tier tier) {
  static constexpr std::array<const char*, tier_count> names{"scale-up",    "PCIe",         "socket-socket",
                                                             "node-leaf",   "leaf-spine",   "spine-core",
                                                             "group-local", "group-global", "site-site"};
  return names.at(static_cast<std::size_t>(tier));
}

}  // namespace rackcast
