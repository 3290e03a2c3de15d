// Slurm's topology.conf often draws a whole row of spines as one switch. With 64 ports, a drawn switch of 512 cables
// from 16 leaves is 8 switches side by side, each with cables to every leaf. From 128 leaves, no one switch reaches
// them all: it takes 16 switches with half of their ports down, 8 above those, and 512 more cables.

#include "topologies/fabrics/drawn_switches.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "sim/arithmetic.hpp"
#include "topologies/fabrics/drawn_hosts.hpp"

namespace rackcast {
namespace {

// A faster cable takes as many ports as it is worth.
std::int64_t ports_of_cable(DataRate rate, DataRate port_rate) {
  return std::max<std::int64_t>(1, std::llround(rate / port_rate));
}

std::vector<std::int64_t> ports_in_use(const Cluster& cluster, const Wiring& wiring) {
  const CustomFabric& graph = cluster.fabric.custom;
  std::map<std::string, std::int64_t> nics;
  for (const CustomFabric::Hosts& hosts : hosts_of(graph)) {
    for (const NicCable& nic : nic_cables(hosts, cluster.node)) nics[hosts.cables[nic.cable].to] += hosts.nodes;
  }
  std::vector<std::int64_t> used;
  used.reserve(graph.switches.size());
  for (const CustomFabric::Switch& each : graph.switches) used.push_back(nics[each.name]);
  for (const Wiring::Bundle& bundle : wiring.bundles) {
    const std::int64_t ports = bundle.cables * ports_of_cable(bundle.rate, cluster.node.nic_rate);
    used[bundle.from] += ports;
    used[bundle.to] += ports;
  }
  return used;
}

}  // namespace

std::vector<OverfullSwitch> find_overfull_switches(const Cluster& cluster, const Wiring& wiring) {
  const std::vector<CustomFabric::Switch>& drawn = cluster.fabric.custom.switches;
  const std::vector<std::int64_t> used = ports_in_use(cluster, wiring);
  const std::int64_t ports = cluster.fabric.switch_ports;
  const auto side_by_side = [&](std::size_t at) { return drawn[at].ports > 0 ? 1 : divide_up(used[at], ports); };
  // Bundles run upwards.
  std::vector<std::set<int>> below(drawn.size());
  std::vector<bool> has_uplinks(drawn.size());
  for (const Wiring::Bundle& bundle : wiring.bundles) {
    below[bundle.to].insert(bundle.from);
    has_uplinks[bundle.from] = true;
    if (bundle.tier == Tier::group_local) has_uplinks[bundle.to] = true;
  }
  std::vector<OverfullSwitch> overfull;
  for (std::size_t at = 0; at < drawn.size(); ++at) {
    if (side_by_side(at) <= 1) continue;
    OverfullSwitch found{drawn[at].name, static_cast<int>(wiring.switches[at]), used[at], side_by_side(at)};
    // Below the top, the level above joins the parts. At the top, each part must reach all that is below it.
    std::int64_t to_reach = below[at].empty() ? used[at] : 0;
    for (const int child : below[at]) to_reach += side_by_side(child);
    for (std::int64_t reach = ports; !has_uplinks[at] && reach < to_reach; reach *= ports / 2) ++found.added_levels;
    if (found.added_levels > 0) found.lower_switches = divide_up(used[at], ports / 2);
    overfull.push_back(std::move(found));
  }
  return overfull;
}

}  // namespace rackcast
