#include "topologies/allocation/allocation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "sim/error.hpp"
#include "topologies/allocation/placement.hpp"

namespace rackcast {
namespace {

[[noreturn]] void refuse_node(int node, std::string problem, std::string remedy) {
  refuse("nodes", std::to_string(node), std::move(problem), std::move(remedy));
}

int common_group(const Hardware& hardware, const std::vector<int>& nodes) {
  if (nodes.empty()) refuse("nodes", "", "the job has none", "give it at least one");
  for (const int node : nodes) {
    if (node < 0 || node >= hardware.nodes()) {
      refuse_node(node, "there is no such node", fmt::format("use 0 to {}", hardware.nodes() - 1));
    }
    if (hardware.group_of(node) != hardware.group_of(nodes.front())) {
      refuse_node(node, fmt::format("it is of another group than node {}", nodes.front()), "use nodes of one group");
    }
  }
  std::vector<int> sorted = nodes;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    refuse_node(*twice, "it is listed twice", "list it once");
  }
  return hardware.group_of(nodes.front());
}

}  // namespace

Allocation::Allocation(std::shared_ptr<const Hardware> hardware, std::vector<int> nodes)
    : hardware_(std::move(hardware)), places_(std::move(nodes)) {
  const int index = common_group(*hardware_, places_);
  const Machine& machine = hardware_->machine();
  const bool packed = std::ranges::adjacent_find(places_, [](int a, int b) { return b != a + 1; }) == places_.end();
  group_ = &hardware_->group(index);
  cluster_ = {static_cast<int>(places_.size()), machine.groups[index].node, machine.fabric,
              packed ? Placement::packed : Placement::scattered, machine.stragglers};
  hash_offset_ = places_.front();
  for (int& place : places_) place -= group_->first_node;
  number_domains();
  if (packed && places_.front() == 0) places_.clear();
}

Allocation::Allocation(const Cluster& cluster, const LinkEfficiency& efficiency, std::uint64_t seed)
    : cluster_(cluster) {
  // With no other job to agree with, it is the cabling that is scattered and not the numbering. Links then lie in
  // memory in the order in which the job walks them, which matters on a million GPUs.
  std::vector<int> positions;
  if (cluster.placement == Placement::scattered && cluster.has_fabric()) {
    positions = scattered_nodes(cluster.nodes, std::max(1, cluster.node.scale_up.domain / cluster.node.gpus), seed);
  }
  hardware_ = std::make_shared<const Hardware>(machine_of(cluster, efficiency, seed), std::move(positions));
  group_ = &hardware_->group(0);
}

Allocation Allocation::part(int first, int nodes) const {
  ensure(first >= 0 && first + nodes <= cluster_.nodes, "a part lies outside its allocation");
  std::vector<int> taken(nodes);
  for (int node = 0; node < nodes; ++node) taken[node] = group_->first_node + place_of(first + node);
  Allocation own(hardware_, std::move(taken));
  own.cluster_.placement = cluster_.placement;
  return own;
}

void Allocation::number_domains() {
  const int domain_nodes = group_->domain_nodes();
  if (domain_nodes == 1) return;
  std::set<int> met;
  bool whole = true;
  for (int node = 0; node < cluster_.nodes; ++node) {
    const int domain = places_[node] / domain_nodes;
    if (!met.insert(domain).second && domain != places_[node - 1] / domain_nodes) {
      refuse_node(group_->first_node + places_[node], "it is listed apart from the rest of its scale-up domain",
                  "list a domain's nodes one after another");
    }
    domains_.push_back(static_cast<int>(met.size()) - 1);
    whole = whole && domains_.back() == node / domain_nodes;
  }
  if (whole) domains_.clear();
}

std::vector<std::span<const int>> Allocation::by_domain(std::span<const int> gpus) const {
  std::vector<std::span<const int>> domains;
  for (std::size_t begin = 0, end = 0; begin < gpus.size(); begin = end) {
    const int next = domain_of(gpus[begin]) + 1;
    int limit = next * interior().domain_size();
    if (!domains_.empty()) {
      limit = static_cast<int>(std::ranges::lower_bound(domains_, next) - domains_.begin()) * cluster_.node.gpus;
    }
    while (end < gpus.size() && gpus[end] < limit) ++end;
    domains.push_back(gpus.subspan(begin, end - begin));
  }
  return domains;
}

std::span<const int> Allocation::places_of_gpus(std::span<const int> gpus, std::vector<int>& scratch) const {
  if (places_.empty()) return gpus;
  scratch.resize(gpus.size());
  std::ranges::transform(gpus, scratch.begin(), [&](int gpu) { return place_of_gpu(gpu); });
  return scratch;
}

Allocation::Nics Allocation::nics_of(int gpu) const {
  const Node& node = cluster_.node;
  const int local = gpu % node.gpus;
  if (node.nics == node.gpus) return {local, 1};
  const int first = local * node.nics / node.gpus;
  return {first, std::max(1, (local + 1) * node.nics / node.gpus - first)};
}

bool Allocation::relays_to_rail() const {
  const ScaleUpKind kind = cluster_.node.scale_up.kind;
  return ((kind == ScaleUpKind::nvswitch || kind == ScaleUpKind::mesh) && interior().joins_whole_node()) ||
         hardware_->has_planes();
}

int Allocation::switches_between(int from_gpu, int to_gpu) const {
  const int to_nic = nics_of(to_gpu).first;
  const int from_nic = relays_to_rail() ? to_nic : nics_of(from_gpu).first;
  return hardware_->fabric_of(*group_).switches_between(port(node_of(from_gpu), from_nic).leaf,
                                                        port(node_of(to_gpu), to_nic).leaf);
}

}  // namespace rackcast
