#include "topologies/inventory.hpp"

#include <array>

namespace rackcast {

std::string tier_name(Tier tier) {
  static constexpr std::array<const char*, tier_count> names{"scale-up",   "PCIe",        "node-leaf",   "leaf-spine",
                                                             "spine-core", "group-local", "group-global"};
  return names.at(static_cast<std::size_t>(tier));
}

std::int64_t Inventory::cables(Tier tier) const {
  std::int64_t count = 0;
  for (const CableRun& run : runs) count += run.tier == tier ? run.cables : 0;
  return count;
}

}  // namespace rackcast
