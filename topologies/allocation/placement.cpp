#include "topologies/allocation/placement.hpp"

#include <numeric>

#include "sim/random.hpp"

namespace rackcast {

std::vector<int> choose_nodes(const Hardware& hardware, const NodeRequest& request, std::span<const int> taken) {
  const Hardware::Group& group = hardware.group(request.group);
  std::vector<int> nodes(group.nodes);
  if (request.placement == Placement::scattered) {
    nodes = scattered_nodes(group.nodes, group.domain_nodes(), request.seed);
  } else {
    std::iota(nodes.begin(), nodes.end(), 0);
  }
  std::vector<bool> busy(hardware.nodes());
  for (const int node : taken) busy.at(node) = true;
  for (int& node : nodes) node += group.first_node;
  std::erase_if(nodes, [&](int node) { return busy[node]; });
  nodes.resize(std::ssize(nodes) < request.nodes ? 0 : request.nodes);
  return nodes;
}

std::vector<int> scattered_nodes(int nodes, int domain_nodes, std::uint64_t seed) {
  std::vector<int> domains(nodes / domain_nodes);
  std::iota(domains.begin(), domains.end(), 0);
  Random(mix(seed, 0x5ca7)).shuffle(domains);
  std::vector<int> places(nodes);
  for (int node = 0; node < nodes; ++node) {
    const std::size_t domain = node / domain_nodes;
    places[node] = domain < domains.size() ? domains[domain] * domain_nodes + node % domain_nodes : node;
  }
  return places;
}

}  // namespace rackcast
