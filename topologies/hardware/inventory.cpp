#include "topologies/hardware/inventory.hpp"

#include <algorithm>
#include <array>

#include "topologies/fabrics/switch_fabric.hpp"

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

Inventory take_inventory(const Cluster& cluster) {
  Inventory inventory;
  inventory.nics = std::int64_t{cluster.nodes} * cluster.node.nics;
  if (!cluster.has_fabric()) return inventory;

  const Wiring wiring = make_fabric(cluster)->wiring();
  inventory.leaves = std::ranges::count(wiring.switches, Wiring::Level::leaf);
  inventory.spines = std::ranges::count(wiring.switches, Wiring::Level::spine);
  inventory.cores = std::ranges::count(wiring.switches, Wiring::Level::core);
  inventory.pods = wiring.pods;
  inventory.nics_per_leaf = wiring.nics_per_leaf;
  inventory.runs.push_back({Tier::node_leaf, inventory.nics, cluster.node.nic_rate});
  for (const Wiring::Bundle& bundle : wiring.bundles) {
    auto run = std::ranges::find_if(
        inventory.runs, [&](const CableRun& known) { return known.tier == bundle.tier && known.rate == bundle.rate; });
    if (run == inventory.runs.end()) run = inventory.runs.insert(run, {bundle.tier, 0, bundle.rate});
    run->cables += bundle.cables;
  }
  return inventory;
}

}  // namespace rackcast
