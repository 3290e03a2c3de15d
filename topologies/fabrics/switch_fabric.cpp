#include "topologies/fabrics/switch_fabric.hpp"

#include "sim/error.hpp"

namespace rackcast {

std::unique_ptr<SwitchFabric> make_fabric(const Cluster& cluster) {
  const Fabric& fabric = cluster.fabric;
  if (fabric.planes > 1 && fabric.topology != Topology::fat_tree && fabric.topology != Topology::rail_only) {
    refuse("cluster.fabric.planes", std::to_string(fabric.planes), "only a fat tree has planes", "leave the key out");
  }
  if (cluster.has_sites()) return make_two_sites(cluster);
  switch (fabric.topology) {
    case Topology::dragonfly:
    case Topology::dragonfly_plus:
      return make_dragonfly(cluster);
    case Topology::custom:
      return make_custom_fabric(cluster);
    default:
      return make_fat_tree(cluster);
  }
}

bool pins_flows(Routing routing) { return routing == Routing::ecmp || routing == Routing::fixed; }

bool rehashes_flows(const Fabric& fabric) {
  return pins_flows(fabric.routing) && fabric.failed_links.count > 0 && fabric.failed_links.speed == 0;
}

DataRate usable_rate(const Fabric& fabric, DataRate line_rate) {
  return line_rate * fabric.technology.payload_share * (1 - fabric.tenant_load);
}

double oversubscription_at(const Fabric& fabric, std::size_t tier) {
  return tier < fabric.oversubscription.size() ? fabric.oversubscription[tier] : 1;
}

}  // namespace rackcast
