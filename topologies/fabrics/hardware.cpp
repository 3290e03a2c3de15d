#include "topologies/fabrics/hardware.hpp"

#include <algorithm>
#include <utility>

#include "sim/error.hpp"
#include "topologies/fabrics/drawn_hosts.hpp"
#include "topologies/fabrics/failed_links.hpp"
#include "topologies/fabrics/switch_graph.hpp"

namespace rackcast {

Hardware::Hardware(Machine machine, std::vector<int> positions)
    : machine_(std::move(machine)), positions_(std::move(positions)) {
  const Cluster cabled = machine_.cabled_as();
  for (const NodeGroup& group : machine_.groups) add_group(group, cabled.has_fabric());
  first_fabric_link_ = links_.size();
  if (!cabled.has_fabric()) return;

  if (const Group& slow = groups_[group_of(machine_.slow_link_node)]; slow.nics > 0) {
    const int node = machine_.slow_link_node - slow.first_node;
    links_.slow_down(slow.nic_out(node, 0), machine_.stragglers.slow_link_speed);
    links_.slow_down(slow.nic_in(node, 0), machine_.stragglers.slow_link_speed);
  }
  fabric_ = make_fabric(cabled);
  if (!machine_.fabric.custom.hosts.empty()) limit_nics_to_cables();
  if (const FailedLinks& failed = machine_.fabric.failed_links; failed.count > 0) {
    fabric_->fail(draw_failed_cables(fabric_->wiring(), failed, machine_.seed));
  }
  fabric_->add_links(links_);
  hashes_flows_ = machine_.fabric.routing == Routing::ecmp && links_.size() > first_fabric_link_;
}

Hardware::~Hardware() = default;

void Hardware::add_group(const NodeGroup& group, bool joined) {
  const Node& node = group.node;
  const LinkEfficiency& efficiency = group.efficiency;
  groups_.push_back({groups_.empty() ? 0 : nodes(), group.nodes, node.gpus, node.nics,
                     Interior(node, group.nodes, node.scale_up.rate * efficiency.scale_up, efficiency.host, links_)});
  if (!joined || node.nics == 0) return;
  // A NIC is reached over its GPU's PCIe link, which that GPU's NICs share.
  const double nics_per_gpu = std::max(1.0, static_cast<double>(node.nics) / node.gpus);
  Group& added = groups_.back();
  added.nic_rate = std::min(node.nic_rate * machine_.fabric.technology.payload_share * efficiency.nic,
                            node.gpu.pcie_rate * efficiency.nic_pcie / nics_per_gpu);
  added.nic_links = links_.add(std::int64_t{2} * group.nodes * node.nics, Tier::node_leaf, added.nic_rate);
}

// A drawn graph may give a NIC a slow cable, or only a share of one.
void Hardware::limit_nics_to_cables() {
  const std::vector<CustomFabric::Hosts> all = hosts_of(machine_.fabric.custom);
  std::vector<const CustomFabric::Hosts*> at_position;
  for (const CustomFabric::Hosts& hosts : all) {
    at_position.resize(std::min<std::size_t>(at_position.size() + hosts.nodes, nodes()), &hosts);
  }
  for (int node = 0; node < nodes(); ++node) {
    const Group& wired = groups_[group_of(node)];
    const NodeGroup& kind = machine_.groups[group_of(node)];
    const std::vector<NicCable> cables = nic_cables(*at_position[position_of(node)], kind.node);
    for (int nic = 0; nic < wired.nics; ++nic) {
      const double speed =
          cables[nic].rate * machine_.fabric.technology.payload_share * kind.efficiency.nic / wired.nic_rate;
      if (speed >= 1) continue;
      links_.slow_down(wired.nic_out(node - wired.first_node, nic), speed);
      links_.slow_down(wired.nic_in(node - wired.first_node, nic), speed);
    }
  }
}

int Hardware::group_of(int node) const {
  ensure(node >= 0 && node < nodes(), "the hardware has no such node");
  return static_cast<int>(std::ranges::upper_bound(groups_, node, {}, &Group::first_node) - groups_.begin()) - 1;
}

void Hardware::refuse_unjoined() {
  refuse("cluster.node.nics", "0", "the job spans nodes that nothing joins", "give each node at least one NIC");
}

const SwitchGraph& Hardware::switch_graph() const {
  const std::scoped_lock lock(graph_mutex_);
  if (!graph_) {
    graph_ = std::make_unique<const SwitchGraph>(
        fabric_ ? damaged(fabric_->wiring(), fabric_->failed_cables(), machine_.fabric.failed_links.speed) : Wiring{});
  }
  return *graph_;
}

}  // namespace rackcast
