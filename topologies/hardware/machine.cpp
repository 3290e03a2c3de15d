#include "topologies/hardware/machine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/error.hpp"

namespace rackcast {

Cluster Machine::cabled_as() const {
  ensure(!groups.empty(), "a machine has no nodes");
  Cluster cluster{.nodes = 0, .fabric = fabric};
  for (const NodeGroup& group : groups) {
    cluster.nodes += group.nodes;
    if (group.node.nics == 0) continue;
    const bool planes = fabric.topology == Topology::rail_only || fabric.planes > 1;
    if (planes && cluster.node.nics > 0 && cluster.node.nics != group.node.nics) {
      refuse("cluster.fabric", "",
             fmt::format("its separate planes cannot join nodes of {} and {} NICs", cluster.node.nics, group.node.nics),
             "use one fat tree, or give every node as many NICs");
    }
    cluster.node.nics = std::max(cluster.node.nics, group.node.nics);
    cluster.node.nic_rate = std::max(cluster.node.nic_rate, group.node.nic_rate);
  }
  return cluster;
}

Machine machine_of(const Cluster& cluster, const LinkEfficiency& efficiency, std::uint64_t seed) {
  Machine machine{.fabric = cluster.fabric, .stragglers = cluster.stragglers, .seed = seed};
  machine.groups.push_back({"cluster", cluster.nodes, cluster.node, efficiency});
  return machine;
}

}  // namespace rackcast
