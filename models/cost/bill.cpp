#include "models/cost/bill.hpp"

#include <algorithm>
#include <cmath>

#include "sim/arithmetic.hpp"

namespace rackcast {
namespace {

constexpr int most_nodes_in_a_rack = 20;  // of two rack units each
constexpr double rack_width_metres = 0.6;
constexpr double row_pitch_metres = 3;
constexpr double copper_reach_metres = 2;
constexpr double rise_and_drop_metres = 5;  // to the overhead tray and back

// The mean run between two of `racks` racks that stand in a square: a third of a side each way.
double metres_across(double racks) {
  if (racks <= 1) return copper_reach_metres;
  return std::ceil(rise_and_drop_metres + 2.0 / 3 * std::sqrt(racks * rack_width_metres * row_pitch_metres));
}

template <class Measure>
double sum_over_bill(const Bill& bill, Measure measure) {
  double sum = 0;
  for (const BillItem& item : bill.items) sum += measure(item);
  return sum;
}

}  // namespace

bool is_network(PartKind kind) { return kind >= PartKind::nic && kind <= PartKind::site_link; }

std::string category_name(PartKind kind) {
  if (is_network(kind)) return "network";
  if (kind == PartKind::server) return "servers";
  if (kind == PartKind::storage) return "storage";
  return kind == PartKind::rack ? "racks" : "spares";
}

double Bill::capital_usd() const {
  if (quoted_usd) return *quoted_usd;
  return sum_over_bill(*this, [](const BillItem& item) { return item.usd(); });
}

double Bill::kept_usd() const {
  return sum_over_bill(*this, [](const BillItem& item) { return item.kept * item.price.usd; });
}

double Bill::network_usd() const {
  return sum_over_bill(*this, [](const BillItem& item) { return is_network(item.kind) ? item.usd() : 0; });
}

double Bill::usd(PartKind kind) const {
  return sum_over_bill(*this, [&](const BillItem& item) { return item.kind == kind ? item.usd() : 0; });
}

double Bill::quantity(PartKind kind) const {
  return sum_over_bill(*this, [&](const BillItem& item) { return item.kind == kind ? item.quantity : 0; });
}

Watts Bill::power() const {
  return {sum_over_bill(*this, [](const BillItem& item) { return item.quantity * item.power.value; })};
}

Racks fill_racks(const Cluster& cluster, Watts node_power, Watts limit) {
  const int domain_nodes = cluster.node.scale_up.domain / cluster.node.gpus;
  const double fitting = std::floor((limit.value > 0 ? limit : air_cooling_limit) / node_power);
  Racks racks;
  // A scale-up domain that spans nodes is wired in copper, so it fills one rack whatever that draws.
  racks.nodes_per_rack =
      domain_nodes > 1 ? domain_nodes : static_cast<int>(std::clamp<double>(fitting, 1, most_nodes_in_a_rack));
  racks.nodes_per_rack = std::min(racks.nodes_per_rack, cluster.nodes);
  racks.count = divide_up(cluster.nodes, racks.nodes_per_rack);
  racks.power = node_power * racks.nodes_per_rack;
  racks.liquid = racks.power > air_cooling_limit;
  return racks;
}

std::vector<Cabling> lay_cables(const Cluster& cluster, const Inventory& inventory, const Racks& racks) {
  const auto all_racks = static_cast<double>(racks.count);
  // A rail's leaf takes one NIC from each node. Any other leaf serves whole nodes, and sits in their rack.
  const auto on_several_leaves = [](const CustomFabric::Hosts& hosts) {
    return hosts.cables.front().to != hosts.cables.back().to;
  };
  const bool rails =
      cluster.node.nics > 1 && (cluster.fabric.topology == Topology::rail_only ||
                                std::ranges::any_of(cluster.fabric.custom.hosts, on_several_leaves) ||
                                (cluster.fabric.topology != Topology::custom && cluster.fabric.rail_optimized));
  const double leaf_nodes = std::min<double>(
      cluster.nodes, static_cast<double>(inventory.nics_per_leaf) / (rails ? 1 : std::max(1, cluster.node.nics)));
  std::vector<Cabling> cabling;
  for (const CableRun& run : inventory.runs) {
    double spanned = all_racks;
    if (run.tier == Tier::node_leaf) spanned = rails ? leaf_nodes / racks.nodes_per_rack : 1;
    if (run.tier == Tier::leaf_spine || run.tier == Tier::group_local) spanned /= std::max(1, inventory.pods);
    const double metres = metres_across(spanned);
    if (run.cables > 0) cabling.push_back({run, metres, metres > copper_reach_metres});
  }
  return cabling;
}

}  // namespace rackcast
