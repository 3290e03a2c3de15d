#include "scenarios/import/clusters/file_graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "scenarios/import/clusters/host_lists.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

using NodeCables = std::vector<CustomFabric::NodeCable>;
using CablesByNode = std::unordered_map<std::string, NodeCables>;

void add_graph_node(CustomFabric& graph, const NodeCables& cables) {
  if (!graph.hosts.empty() && graph.hosts.back().cables == cables) {
    ++graph.hosts.back().nodes;
  } else {
    graph.hosts.push_back({1, cables});
  }
}

void add_named_nodes(CustomFabric& graph, const CablesByNode& cables, const std::vector<std::string>& names) {
  std::set<std::string> taken;
  for (const std::string& name : names) {
    const auto found = cables.find(host_key(name));
    if (found == cables.end()) refuse("node_names", name, "the topology has no node of this name", "correct the list");
    if (!taken.insert(found->first).second) refuse("node_names", name, "it is listed twice", "list it once");
    add_graph_node(graph, found->second);
  }
}

// Slurm's blocks are each taken for a leaf, all under one switch.
std::vector<SlurmTopology::Part> switches_of(const SlurmTopology& topology, std::vector<std::string>& notes) {
  if (topology.form == SlurmTopology::tree) return topology.switches;
  std::vector<SlurmTopology::Part> switches = topology.blocks;
  std::erase_if(switches, [](const SlurmTopology::Part& block) { return block.nodes.empty(); });
  SlurmTopology::Part top{.name = "above the blocks"};
  for (const SlurmTopology::Part& block : switches) top.children.push_back(block.name);
  if (switches.size() > 1) switches.push_back(std::move(top));
  notes.emplace_back(
      "it lists blocks and no switches, so each block is taken for a leaf, all under one switch; where the blocks are "
      "NVLink domains, set cluster.node.scale_up.domain to the GPUs of one");
  return switches;
}

// Drops the switches with none of the graph's nodes below them, and then any top that joins nothing.
void prune_tree(CustomFabric& graph) {
  std::multimap<std::string_view, std::string_view> parents;
  for (const CustomFabric::Link& link : graph.links) parents.emplace(link.from, link.to);
  std::set<std::string> kept;
  std::vector<std::string_view> waiting;
  for (const CustomFabric::Hosts& hosts : graph.hosts) {
    for (const CustomFabric::NodeCable& cable : hosts.cables) waiting.emplace_back(cable.to);
  }
  std::map<std::string_view, std::vector<std::string_view>> children;
  while (!waiting.empty()) {
    const std::string_view name = waiting.back();
    waiting.pop_back();
    if (!kept.emplace(name).second) continue;
    for (auto [parent, end] = parents.equal_range(name); parent != end; ++parent) {
      waiting.push_back(parent->second);
      children[parent->second].push_back(name);
    }
  }
  for (const auto& [name, below] : children) {
    if (parents.contains(name)) continue;
    for (auto top = children.find(name); top != children.end() && top->second.size() == 1;) {
      kept.erase(std::string(top->first));
      top = parents.count(top->second[0]) == 1 ? children.find(top->second[0]) : children.end();
    }
  }
  std::erase_if(graph.switches, [&](const CustomFabric::Switch& each) { return !kept.contains(each.name); });
  std::erase_if(graph.links,
                [&](const CustomFabric::Link& link) { return !kept.contains(link.from) || !kept.contains(link.to); });
}

void draw_graph(CustomFabric& graph, const SlurmTopology& topology, const std::vector<std::string>& names) {
  if (topology.form == SlurmTopology::flat) {
    graph.notes.emplace_back("it is flat and names no switch, so the technology's usual shape is taken");
    return;
  }
  if (topology.form == SlurmTopology::ring || topology.form == SlurmTopology::torus) {
    refuse({}, {},
           fmt::format("the {} form joins nodes without switches, which Rackcast does not simulate",
                       form_name(topology.form)),
           "set cluster.nodes, and choose a shape for cluster.fabric.topology");
  }
  const std::vector<SlurmTopology::Part> switches = switches_of(topology, graph.notes);
  std::size_t listed = 0;
  for (const SlurmTopology::Part& each : switches) listed += each.nodes.size();
  if (listed == 0) refuse({}, {}, "it lists no node", "give the output of scontrol show topology");
  const bool any_empty = std::ranges::any_of(
      switches, [](const SlurmTopology::Part& each) { return each.nodes.empty() && each.children.empty(); });
  const bool in_order = names.empty() && listed == topology.nodes.size() && !any_empty;
  CablesByNode cables;
  for (const SlurmTopology::Part& each : switches) {
    graph.switches.push_back({each.name, in_order ? static_cast<int>(each.nodes.size()) : 0});
    for (const std::string& child : each.children) graph.links.push_back({.from = child, .to = each.name});
    if (in_order) continue;
    for (const std::string& node : each.nodes) cables[host_key(node)].push_back({each.name});
  }
  if (in_order) return;
  add_named_nodes(graph, cables, names.empty() ? topology.nodes : names);
  prune_tree(graph);
}

void draw_graph(CustomFabric& graph, const IbFabric& fabric, const std::vector<std::string>& names) {
  for (const IbFabric::Switch& each : fabric.switches) {
    graph.switches.push_back({each.name, 0, std::max(each.ports, each.adapters + each.switch_cables)});
  }
  for (const IbFabric::Bundle& bundle : fabric.bundles) {
    graph.links.push_back(
        {fabric.switches[bundle.from].name, fabric.switches[bundle.to].name, bundle.cables, bundle.rate});
  }
  CablesByNode cables;
  for (const IbHost& host : fabric.hosts.hosts) {
    NodeCables own;
    for (const IbHost::Rail& rail : host.rails) {
      own.push_back({rail.leaf == IbHost::no_leaf ? "" : fabric.switches[rail.leaf].name, rail.rate});
    }
    if (names.empty() && host.compute) add_graph_node(graph, own);
    if (!host.name.empty()) cables[host.name] = std::move(own);
  }
  add_named_nodes(graph, cables, names);
}

template <class OfNodes>
void draw_graph(CustomFabric& /*graph*/, const OfNodes& /*content*/, const std::vector<std::string>& /*names*/) {
  refuse({}, {}, "it describes nodes, and no network between them",
         "name Slurm's topology.conf or topology.yaml, or the output of ibnetdiscover; init --from reads this file");
}

}  // namespace

CustomFabric graph_of(const ClusterFile& file, const std::vector<std::string>& names) {
  CustomFabric graph{.notes = file.warnings};
  std::visit([&](const auto& content) { draw_graph(graph, content, names); }, file.content);
  return graph;
}

std::vector<std::string> node_names_of(const ClusterFile& file) {
  if (const auto* topology = std::get_if<SlurmTopology>(&file.content)) return topology->nodes;
  std::vector<std::string> names;
  if (const auto* fabric = std::get_if<IbFabric>(&file.content)) {
    for (const IbHost& host : fabric->hosts.hosts) {
      if (!host.name.empty()) names.push_back(host.name);
    }
  }
  return names;
}

}  // namespace rackcast
