#include "topologies/fabrics/inventory.hpp"

#include <algorithm>

#include "topologies/fabrics/drawn_switches.hpp"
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
  if (cabled.fabric.topology == Topology::custom) inventory.overfull = find_overfull_switches(cabled, wiring);
  const auto switches_at = [&](int level) -> std::int64_t& {
    return level == 0 ? inventory.leaves : level == 1 ? inventory.spines : inventory.cores;
  };
  for (const OverfullSwitch& drawn : inventory.overfull) {
    --switches_at(drawn.level);
    switches_at(drawn.level + drawn.added_levels) += drawn.top_switches;
    for (int level = drawn.level; level < drawn.level + drawn.added_levels; ++level) {
      switches_at(level) += drawn.lower_switches;
      add_cables(level == 0 ? Tier::leaf_spine : Tier::spine_core, drawn.ports_used, cabled.node.nic_rate);
    }
  }
  return inventory;
}

}  // namespace rackcast
