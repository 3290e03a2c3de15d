#include "topologies/fabrics/drawn_hosts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/error.hpp"

namespace rackcast {
namespace {

// Empty where they agree, or where the graph's cables have no rates.
std::string cabling_mismatch(const CustomFabric::Hosts& hosts, const Node& node) {
  const DataRate fastest = std::ranges::max(hosts.cables, {}, &CustomFabric::NodeCable::rate).rate;
  if (fastest.value == 0 || node.nics == 0 || (std::ssize(hosts.cables) == node.nics && fastest == node.nic_rate))
    return {};
  const DataRate gigabit = gigabits_per_second(1);
  return fmt::format(
      "The scenario gives a node {} NICs of {:g} Gb/s, but the topology gives it {} cables of {:g} Gb/s. NICs share "
      "the cables and never outrun them; set cluster.node.nics and nic_rate to match.",
      node.nics, node.nic_rate / gigabit, hosts.cables.size(), fastest / gigabit);
}

}  // namespace

std::vector<CustomFabric::Hosts> hosts_of(const CustomFabric& graph) {
  std::vector<CustomFabric::Hosts> all;
  for (const CustomFabric::Switch& leaf : graph.switches) {
    if (leaf.nodes > 0) all.push_back({leaf.nodes, {{leaf.name}}});
  }
  all.insert(all.end(), graph.hosts.begin(), graph.hosts.end());
  return all;
}

std::vector<NicCable> nic_cables(const CustomFabric::Hosts& hosts, const Node& node) {
  const std::size_t cables = hosts.cables.size();
  ensure(std::ranges::any_of(hosts.cables, [](const auto& cable) { return !cable.to.empty(); }), "a node has no cable");
  std::vector<NicCable> nics(node.nics);
  std::vector<int> meant(cables), users(cables);
  for (std::size_t nic = 0; nic < nics.size(); ++nic) {
    std::size_t cable = nic % cables;
    ++meant[cable];
    while (hosts.cables[cable].to.empty()) cable = (cable + 1) % cables;
    ++users[cable];
    nics[nic].cable = cable;
  }
  for (NicCable& nic : nics) {
    const DataRate stated = hosts.cables[nic.cable].rate;
    nic.rate = (stated.value > 0 ? stated : node.nic_rate * std::max(1, meant[nic.cable])) / users[nic.cable];
  }
  return nics;
}

std::vector<std::string> graph_warnings(const Machine& machine) {
  const CustomFabric& graph = machine.fabric.custom;
  std::vector<std::string> warnings;
  warnings.reserve(graph.notes.size() + 1);
  for (const std::string& note : graph.notes) warnings.push_back(fmt::format("Of the topology's file: {}.", note));
  if (graph.hosts.empty()) return warnings;
  // Each group is judged by its commonest cabling, since the odd node is in the notes.
  const std::vector<CustomFabric::Hosts> all = hosts_of(graph);
  std::int64_t first = 0;
  for (const NodeGroup& group : machine.groups) {
    const CustomFabric::Hosts* usual = nullptr;
    std::int64_t at = 0, most = 0;
    for (const CustomFabric::Hosts& hosts : all) {
      const std::int64_t shared = std::min(at + hosts.nodes, first + group.nodes) - std::max(at, first);
      if (shared > most) usual = &hosts;
      most = std::max(most, shared);
      at += hosts.nodes;
    }
    first += group.nodes;
    if (usual == nullptr) continue;
    if (std::string mismatch = cabling_mismatch(*usual, group.node); !mismatch.empty())
      warnings.push_back(std::move(mismatch));
  }
  return warnings;
}

}  // namespace rackcast
