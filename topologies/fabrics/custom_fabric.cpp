// Turns the switches and links that a user drew into a wiring, deriving the cable counts left out.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "sim/arithmetic.hpp"
#include "sim/error.hpp"
#include "topologies/fabrics/switch_fabric.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_custom_switches = 4096;
constexpr const char* custom_key = "cluster.fabric.topology";

std::vector<Wiring::Bundle> named_bundles(const CustomFabric& custom, DataRate nic_rate) {
  std::map<std::string, int> index;
  for (const CustomFabric::Switch& entry : custom.switches) {
    if (!index.emplace(entry.name, static_cast<int>(index.size())).second) {
      refuse(fmt::format("{}.switches", custom_key), entry.name, "two switches have this name", "rename one");
    }
  }
  const auto find = [&](const std::string& name) {
    const auto found = index.find(name);
    if (found == index.end()) {
      refuse(fmt::format("{}.links", custom_key), name, "no switch has this name", "add it to switches");
    }
    return found->second;
  };
  std::vector<Wiring::Bundle> bundles;
  for (const CustomFabric::Link& link : custom.links) {
    if (link.from == link.to) {
      refuse(fmt::format("{}.links", custom_key), link.from, "a link joins this switch to itself", "remove it");
    }
    const DataRate rate = link.rate.value > 0 ? link.rate : nic_rate;
    bundles.push_back({find(link.from), find(link.to), link.cables, Tier::group_local, rate});
  }
  return bundles;
}

// Each switch's distance from the nearest leaf; a switch that reaches none stays at -1.
std::vector<int> switch_heights(const CustomFabric& custom, const std::vector<Wiring::Bundle>& bundles) {
  std::vector<int> heights;
  heights.reserve(custom.switches.size());
  for (const CustomFabric::Switch& entry : custom.switches) heights.push_back(entry.nodes > 0 ? 0 : -1);
  for (int height = 0; std::ranges::find(heights, height) != heights.end(); ++height) {
    for (const Wiring::Bundle& bundle : bundles) {
      if (heights[bundle.from] == height && heights[bundle.to] < 0) heights[bundle.to] = height + 1;
      if (heights[bundle.to] == height && heights[bundle.from] < 0) heights[bundle.from] = height + 1;
    }
  }
  return heights;
}

void derive_cables(const Cluster& cluster, const std::vector<int>& heights, std::vector<Wiring::Bundle>& bundles) {
  std::vector<DataRate> from_below;
  from_below.reserve(cluster.fabric.custom.switches.size());
  for (const CustomFabric::Switch& entry : cluster.fabric.custom.switches) {
    from_below.push_back(cluster.node.nic_rate * entry.nodes * cluster.node.nics);
  }
  std::vector<int> uplinks(heights.size());
  for (Wiring::Bundle& bundle : bundles) {
    if (heights[bundle.from] > heights[bundle.to]) std::swap(bundle.from, bundle.to);
    if (heights[bundle.from] < heights[bundle.to]) ++uplinks[bundle.from];
  }
  std::ranges::stable_sort(bundles, {}, [&](const Wiring::Bundle& bundle) { return heights[bundle.from]; });
  for (Wiring::Bundle& bundle : bundles) {
    const int height = heights[bundle.from];
    if (height == heights[bundle.to]) {
      bundle.cables = std::max(1, bundle.cables);
      continue;
    }
    bundle.tier = height == 0 ? Tier::leaf_spine : Tier::spine_core;
    if (bundle.cables == 0) {
      const DataRate wanted = from_below[bundle.from] / oversubscription_at(cluster.fabric, height);
      bundle.cables = std::max(1, round_up(wanted / bundle.rate / uplinks[bundle.from]));
    }
    from_below[bundle.to] += bundle.rate * bundle.cables;
  }
}

}  // namespace

std::unique_ptr<SwitchFabric> make_custom_fabric(const Cluster& cluster) {
  const CustomFabric& custom = cluster.fabric.custom;
  if (custom.switches.size() > most_custom_switches) {
    refuse(custom_key, "",
           fmt::format("it has {} switches, and at most {} are routed", custom.switches.size(), most_custom_switches),
           "describe it as a fat-tree or a dragonfly");
  }
  Wiring wiring{.bundles = named_bundles(custom, cluster.node.nic_rate)};
  const std::vector<int> heights = switch_heights(custom, wiring.bundles);
  derive_cables(cluster, heights, wiring.bundles);

  std::vector<int> leaf_of_node;
  for (std::size_t index = 0; index < custom.switches.size(); ++index) {
    const int height = heights[index] < 0 ? 1 : std::min(heights[index], 2);
    wiring.switches.push_back(static_cast<Wiring::Level>(height));
    const int nodes = std::min(custom.switches[index].nodes, cluster.nodes - static_cast<int>(leaf_of_node.size()));
    leaf_of_node.insert(leaf_of_node.end(), nodes, static_cast<int>(index));
    wiring.nics_per_leaf = std::max(wiring.nics_per_leaf, nodes * cluster.node.nics);
  }
  if (static_cast<int>(leaf_of_node.size()) < cluster.nodes) {
    refuse("cluster.nodes", std::to_string(cluster.nodes),
           fmt::format("the topology's switches hold only {} nodes", leaf_of_node.size()),
           "use no more than that, or add nodes to its switches");
  }
  return make_graph_fabric(cluster, std::move(wiring), std::move(leaf_of_node));
}

}  // namespace rackcast
