#include "models/collectives/group_shape.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace rackcast {
namespace {

int nics_in_use(const Allocation& allocation, std::span<const int> domain) {
  int count = 0;
  int last = -1;
  for (const int gpu : domain) {
    const Allocation::Nics nics = allocation.nics_of(gpu);
    const int first = allocation.node_of(gpu) * allocation.cluster().node.nics + nics.first;
    if (first != last) count += nics.count;
    last = first;
  }
  return count;
}

}  // namespace

GroupShape shape_of(const Allocation& allocation, std::span<const int> group) {
  const std::vector<std::span<const int>> domains = allocation.by_domain(group);
  std::vector<int> scratch;
  const std::span<const int> fullest =
      allocation.places_of_gpus(*std::ranges::max_element(domains, {}, &std::span<const int>::size), scratch);
  GroupShape shape{.ranks = static_cast<int>(group.size()),
                   .domains = static_cast<int>(domains.size()),
                   .per_domain = static_cast<int>(fullest.size()),
                   .local_rate = allocation.interior().ring_rate(fullest),
                   .through_host = allocation.interior().needs_host(fullest)};
  if (shape.domains == 1) return shape;

  shape.nics = std::numeric_limits<int>::max();
  for (std::size_t index = 0; index < domains.size(); ++index) {
    const std::span<const int> next = domains[(index + 1) % domains.size()];
    shape.switches +=
        static_cast<double>(allocation.switches_between(domains[index].front(), next.front())) / shape.domains;
    shape.nics = std::min(shape.nics, nics_in_use(allocation, next));
    if (allocation.site_of(domains[index].front()) != allocation.site_of(next.front())) ++shape.site_crossings;
  }
  shape.network_rate = allocation.nic_rate() * shape.nics;
  return shape;
}

GroupShape shape_of_send(const Allocation& allocation, int from, int to) {
  return shape_of(allocation, std::array{std::min(from, to), std::max(from, to)});
}

GroupShape shape_of_send(const Allocation& sender, int from, const Allocation& receiver, int to) {
  const Allocation::Nics out = sender.nics_of(from);
  const Allocation::Nics in = receiver.nics_of(to);
  const int from_leaf = sender.port(sender.node_of(from), sender.hardware().has_planes() ? in.first : out.first).leaf;
  const int to_leaf = receiver.port(receiver.node_of(to), in.first).leaf;
  GroupShape shape = shape_of(sender, std::array{from});
  shape.ranks = shape.domains = 2;
  shape.nics = std::min(out.count, in.count);
  shape.network_rate = std::min(sender.nic_rate() * out.count, receiver.nic_rate() * in.count);
  shape.switches = sender.hardware().fabric_of(sender.group()).switches_between(from_leaf, to_leaf);
  shape.site_crossings = sender.site_of(from) == receiver.site_of(to) ? 0 : 2;
  return shape;
}

}  // namespace rackcast
