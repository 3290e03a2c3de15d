#include "topologies/fabrics/inventory.hpp"

#include <algorithm>

#include "topologies/fabrics/switch_fabric.hpp"

namespace rackcast {

std::int64_t Inventory::cables(Tier tier) const {
  std::int64_t count = 0;
  for (const CableRun& run : runs) count += run.tier == tier ? run.cables : 0;
  return count;
}

Inventory take_inventory(const Cluster& cluster) { return take_inventory(machine_of(cluster)); }

// Searches price thousands of designs, so this counts the switch graph's vertices and edges without indexing them.
Inventory take_inventory(const Machine& machine) {
  Inventory inventory;
  for (const NodeGroup& group : machine.groups) inventory.nics += std::int64_t{group.nodes} * group.node.nics;
  const Cluster cabled = machine.cabled_as();
  if (!cabled.has_fabric()) return inventory;

  const Wiring wiring = make_fabric(cabled)->wiring();
  inventory.leaves = std::ranges::count(wiring.switches, Wiring::Level::leaf);
  inventory.spines = std::ranges::count(wiring.switches, Wiring::Level::spine);
  inventory.cores = std::ranges::count(wiring.switches, Wiring::Level::core);
  inventory.pods = wiring.pods;
  inventory.nics_per_leaf = wiring.nics_per_leaf;
  const auto add_cables = [&runs = inventory.runs](Tier tier, std::int64_t cables, DataRate rate) {
    auto run =
        std::ranges::find_if(runs, [&](const CableRun& known) { return known.tier == tier && known.rate == rate; });
    if (run == runs.end()) run = runs.insert(run, {tier, 0, rate});
    run->cables += cables;
  };
  for (const NodeGroup& group : machine.groups) {
    if (group.node.nics > 0) {
      add_cables(Tier::node_leaf, std::int64_t{group.nodes} * group.node.nics, group.node.nic_rate);
    }
  }
  for (const Wiring::Bundle& bundle : wiring.bundles) add_cables(bundle.tier, bundle.cables, bundle.rate);
  return inventory;
}

}  // namespace rackcast
