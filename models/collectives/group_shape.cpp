#include "models/collectives/group_shape.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace rackcast {
namespace {

int nics_in_use(const Network& network, std::span<const int> domain) {
  int count = 0;
  LinkId last = -1;
  for (const int gpu : domain) {
    const Network::Nics nics = network.nics_of(gpu);
    const LinkId first = network.nic_out(network.node_of(gpu), nics.first);
    if (first != last) count += nics.count;
    last = first;
  }
  return count;
}

}  // namespace

GroupShape shape_of(const Network& network, std::span<const int> group) {
  const std::vector<std::span<const int>> domains = network.by_domain(group);
  const std::span<const int> fullest = *std::ranges::max_element(domains, {}, &std::span<const int>::size);
  GroupShape shape{.ranks = static_cast<int>(group.size()),
                   .domains = static_cast<int>(domains.size()),
                   .per_domain = static_cast<int>(fullest.size()),
                   .local_rate = network.interior().ring_rate(fullest),
                   .through_host = network.interior().needs_host(fullest)};
  if (shape.domains == 1) return shape;

  shape.nics = std::numeric_limits<int>::max();
  for (std::size_t index = 0; index < domains.size(); ++index) {
    const std::span<const int> next = domains[(index + 1) % domains.size()];
    shape.switches +=
        static_cast<double>(network.switches_between(domains[index].front(), next.front())) / shape.domains;
    shape.nics = std::min(shape.nics, nics_in_use(network, next));
  }
  shape.network_rate = network.nic_rate() * shape.nics;
  return shape;
}

GroupShape shape_of_send(const Network& network, int from, int to) {
  return shape_of(network, std::array{std::min(from, to), std::max(from, to)});
}

}  // namespace rackcast
