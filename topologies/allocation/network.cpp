#include "topologies/allocation/network.hpp"

#include <algorithm>
#include <numeric>

#include "sim/error.hpp"
#include "sim/random.hpp"

namespace rackcast {

Network::Network(const Cluster& cluster, const LinkEfficiency& efficiency, std::uint64_t seed)
    : cluster_(cluster),
      interior_(cluster, cluster.node.scale_up.rate * efficiency.scale_up, cluster.node.gpu.pcie_rate * efficiency.host,
                links_) {
  if (!cluster.has_fabric()) return;
  const Node& node = cluster.node;
  // A NIC is reached over its GPU's PCIe link, which that GPU's NICs share.
  const double nics_per_gpu = std::max(1.0, static_cast<double>(node.nics) / node.gpus);
  nic_rate_ = std::min(node.nic_rate * cluster.fabric.technology.payload_share * efficiency.nic,
                       node.gpu.pcie_rate * efficiency.nic_pcie / nics_per_gpu);
  nic_links_ = links_.add(std::int64_t{2} * cluster.nodes * node.nics, Tier::node_leaf, nic_rate_);
  links_.slow_down(nic_out(0, 0), cluster.stragglers.slow_link_speed);
  links_.slow_down(nic_in(0, 0), cluster.stragglers.slow_link_speed);
  fabric_ = make_fabric(cluster);
  fabric_links_ = links_.size();
  fabric_->add_links(links_);
  if (cluster.placement == Placement::scattered) scatter(seed);
}

// Schedulers keep a scale-up domain together, so whole domains are shuffled; a part-filled one stays last.
void Network::scatter(std::uint64_t seed) {
  const int domain_nodes = interior_.domain_size() / cluster_.node.gpus;
  std::vector<int> domains(cluster_.nodes / domain_nodes);
  std::iota(domains.begin(), domains.end(), 0);
  Random(mix(seed, 0x5ca7)).shuffle(domains);
  places_.resize(cluster_.nodes);
  for (int node = 0; node < cluster_.nodes; ++node) {
    const std::size_t domain = node / domain_nodes;
    places_[node] = domain < domains.size() ? domains[domain] * domain_nodes + node % domain_nodes : node;
  }
}

const SwitchFabric& Network::fabric() const {
  if (!fabric_) {
    refuse("cluster.node.nics", "0", "the job spans nodes that nothing joins", "give each node at least one NIC");
  }
  return *fabric_;
}

std::vector<std::span<const int>> Network::by_domain(std::span<const int> gpus) const {
  std::vector<std::span<const int>> domains;
  for (std::size_t begin = 0, end = 0; begin < gpus.size(); begin = end) {
    const int limit = (domain_of(gpus[begin]) + 1) * interior_.domain_size();
    while (end < gpus.size() && gpus[end] < limit) ++end;
    domains.push_back(gpus.subspan(begin, end - begin));
  }
  return domains;
}

Network::Nics Network::nics_of(int gpu) const {
  const Node& node = cluster_.node;
  const int local = gpu % node.gpus;
  if (node.nics == node.gpus) return {local, 1};
  const int first = local * node.nics / node.gpus;
  return {first, std::max(1, (local + 1) * node.nics / node.gpus - first)};
}

bool Network::relays_to_rail() const {
  const ScaleUpKind kind = cluster_.node.scale_up.kind;
  return has_planes() || kind == ScaleUpKind::nvswitch || kind == ScaleUpKind::mesh;
}

bool Network::hashes_flows() const {
  return fabric_ && cluster_.fabric.routing == Routing::ecmp && links_.size() > fabric_links_;
}

int Network::switches_between(int from_gpu, int to_gpu) const {
  const int to_nic = nics_of(to_gpu).first;
  const int from_nic = relays_to_rail() ? to_nic : nics_of(from_gpu).first;
  return fabric().switches_between(port(node_of(from_gpu), from_nic).leaf, port(node_of(to_gpu), to_nic).leaf);
}

}  // namespace rackcast
