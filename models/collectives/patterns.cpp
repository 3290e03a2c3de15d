#include "models/collectives/patterns.hpp"

#include <algorithm>
#include <bit>

namespace rackcast {
namespace {

using Domain = std::span<const int>;

// NCCL doubles the channels that it finds, and each has queue pairs of its own.
constexpr int connections_per_lane = 2;

// The NICs of `domain[member]`, shared out among the members that use them.
double nic_share_of(const Allocation& allocation, Domain domain, std::size_t member) {
  const Allocation::Nics nics = allocation.nics_of(domain[member]);
  const auto shares = [&](std::size_t other) {
    return allocation.node_of(domain[other]) == allocation.node_of(domain[member]) &&
           allocation.nics_of(domain[other]).first == nics.first;
  };
  std::size_t first = member;
  std::size_t end = member + 1;
  while (first > 0 && shares(first - 1)) --first;
  while (end < domain.size() && shares(end)) ++end;
  return nics.count / static_cast<double>(end - first);
}

// Of the members that use the NICs of `domain[member]`, the one nearest to them.
int nearest_to_nics(const Allocation& allocation, Domain domain, std::size_t member) {
  const int gpu = domain[member];
  if (allocation.interior().joins_whole_node()) return gpu;
  const int nic = allocation.nics_of(gpu).first;
  return *std::ranges::find_if(domain, [&](int other) { return allocation.nics_of(other).first == nic; });
}

// Every member sends its share to the member in the same position, which is on the same rail. NCCL deals channels to
// NICs and not to GPUs, which matters where the NICs do not divide evenly.
void cross(Traffic& traffic, Domain from, Domain to, double bytes, int connections) {
  const Allocation& allocation = traffic.allocation();
  const Node& node = allocation.cluster().node;
  const bool uneven = from.size() == to.size() && node.nics > 1 && node.nics % node.gpus != 0;
  const std::size_t lanes = std::max(from.size(), to.size());
  const auto weight = [&](std::size_t lane) { return uneven ? nic_share_of(allocation, to, lane) : 1; };
  double total = 0;
  for (std::size_t lane = 0; lane < lanes; ++lane) total += weight(lane);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const std::size_t sender = lane % from.size();
    const std::size_t receiver = lane % to.size();
    traffic.send_on(from[sender], nearest_to_nics(allocation, from, sender), nearest_to_nics(allocation, to, receiver),
                    to[receiver], Bytes{bytes * weight(lane) / total}, connections);
  }
}

void add_shift(Traffic& traffic, const std::vector<Domain>& domains, std::size_t distance, double bytes,
               int connections) {
  for (std::size_t index = 0; index < domains.size(); ++index) {
    cross(traffic, domains[index], domains[(index + distance) % domains.size()], bytes, connections);
  }
}

void add_trees(Traffic& traffic, const std::vector<Domain>& domains, double bytes) {
  const auto count = static_cast<int>(domains.size());
  for (const bool second_tree : {false, true}) {
    for (int node = 0; node < count; ++node) {
      const int parent = tree_parent(node, count, second_tree);
      if (parent < 0) continue;
      cross(traffic, domains[node], domains[parent], bytes, 1);
      cross(traffic, domains[parent], domains[node], bytes, 1);
    }
  }
}

// Partners at distances 1, 2, 4, ...: the nearest gets half of the data, and each further one half as much.
void add_doubling(Traffic& traffic, const Group& group, const std::vector<Domain>& domains, double bytes,
                  std::size_t groups) {
  std::vector<Shift> shifts;
  for (std::size_t distance = 1; distance < domains.size(); distance *= 2) {
    if (2 * distance < domains.size()) bytes /= 2;
    shifts.push_back({distance, bytes});
  }
  if (domains.size() == group.size()) return traffic.shift(group, shifts, connections_per_lane, groups);
  for (const Shift& shift : shifts) add_shift(traffic, domains, shift.distance, shift.bytes, connections_per_lane);
}

int binary_tree_parent(int node, int nodes) {
  if (node == 0) return -1;
  const int bit = 1 << std::countr_zero(static_cast<unsigned>(node));
  const int above = (node ^ bit) | (bit << 1);
  return above < nodes ? above : node ^ bit;
}

}  // namespace

int tree_parent(int node, int nodes, bool second_tree) {
  if (!second_tree) return binary_tree_parent(node, nodes);
  // The second tree mirrors the first for an even count, and shifts it by one for an odd count.
  const bool mirrored = nodes % 2 == 0;
  const int parent = binary_tree_parent(mirrored ? nodes - 1 - node : (node + nodes - 1) % nodes, nodes);
  if (parent < 0) return -1;
  return mirrored ? nodes - 1 - parent : (parent + 1) % nodes;
}

void add_pattern(Traffic& traffic, const Group& group, Algorithm algorithm, const Pattern& pattern,
                 std::size_t groups) {
  if (algorithm == Algorithm::direct) {
    traffic.exchange(group, Bytes{pattern.local}, Bytes{pattern.network});
    return;
  }
  const Allocation& allocation = traffic.allocation();
  std::vector<Domain> domains = allocation.by_domain(group);
  for (const Domain domain : domains) traffic.circulate(domain, Bytes{pattern.local});
  if (domains.size() < 2) return;

  switch (algorithm) {
    case Algorithm::tree:
    case Algorithm::nvls_tree:
      add_trees(traffic, domains, pattern.network);
      break;
    case Algorithm::pat:
      add_doubling(traffic, group, domains, pattern.network, groups);
      break;
    case Algorithm::collnet:
      // A switch sends one sum upwards whatever the placement: the load of a ring in the order of the machine room.
      std::ranges::sort(domains, {},
                        [&](Domain domain) { return allocation.position_of(allocation.node_of(domain.front())); });
      add_shift(traffic, domains, 1, pattern.network, connections_per_lane);
      break;
    default:
      add_shift(traffic, domains, 1, pattern.network, connections_per_lane);
  }
}

}  // namespace rackcast
