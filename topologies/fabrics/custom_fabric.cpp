// Turns the switches and links that a user drew into a wiring, deriving the cable counts left out.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "sim/arithmetic.hpp"
#include "sim/error.hpp"
#include "topologies/fabrics/drawn_hosts.hpp"
#include "topologies/fabrics/switch_fabric.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_custom_switches = 4096;
constexpr const char* custom_key = "cluster.fabric.topology";

class SwitchIndex {
 public:
  explicit SwitchIndex(const CustomFabric& custom) {
    for (const CustomFabric::Switch& entry : custom.switches) {
      if (!index_.emplace(entry.name, static_cast<int>(index_.size())).second) {
        refuse(fmt::format("{}.switches", custom_key), entry.name, "two switches have this name", "rename one");
      }
    }
  }

  int find(const std::string& name, const char* list) const {
    const auto found = index_.find(name);
    if (found == index_.end()) {
      refuse(fmt::format("{}.{}", custom_key, list), name, "no switch has this name", "add it to switches");
    }
    return found->second;
  }

 private:
  std::map<std::string, int> index_;
};

struct PluggedNodes {
  std::vector<Port> ports;      // of the cluster's NICs
  std::vector<DataRate> rates;  // by switch: of all the NICs that the graph has room for
  int most_on_a_leaf = 0;
};

PluggedNodes plug_nodes(const Cluster& cluster, const SwitchIndex& index) {
  const std::size_t switches = cluster.fabric.custom.switches.size();
  PluggedNodes plugged{.rates = std::vector<DataRate>(switches)};
  std::vector<int> nics_on(switches);
  int nodes = 0;
  for (const CustomFabric::Hosts& hosts : hosts_of(cluster.fabric.custom)) {
    std::vector<int> leaves;
    for (const NicCable& nic : nic_cables(hosts, cluster.node)) {
      leaves.push_back(index.find(hosts.cables[nic.cable].to, "hosts"));
      plugged.rates[leaves.back()] += cluster.node.nic_rate * hosts.nodes;
    }
    for (const int end = std::min(cluster.nodes, nodes + hosts.nodes); nodes < end; ++nodes) {
      for (const int leaf : leaves) plugged.ports.push_back({leaf, nics_on[leaf]++});
    }
  }
  if (nodes < cluster.nodes) {
    refuse("cluster.nodes", std::to_string(cluster.nodes),
           fmt::format("the topology's switches hold only {} nodes", nodes),
           "use no more than that, or add nodes to its switches");
  }
  // Static routes go by a NIC's number, and those run on from leaf to leaf.
  plugged.most_on_a_leaf = *std::ranges::max_element(nics_on);
  std::vector<int> first_on(switches);
  std::exclusive_scan(nics_on.begin(), nics_on.end(), first_on.begin(), 0);
  for (Port& port : plugged.ports) port.index += first_on[port.leaf];
  return plugged;
}

std::vector<Wiring::Bundle> named_bundles(const CustomFabric& custom, const SwitchIndex& index, DataRate nic_rate) {
  std::vector<Wiring::Bundle> bundles;
  for (const CustomFabric::Link& link : custom.links) {
    if (link.from == link.to) {
      refuse(fmt::format("{}.links", custom_key), link.from, "a link joins this switch to itself", "remove it");
    }
    const DataRate rate = link.rate.value > 0 ? link.rate : nic_rate;
    bundles.push_back(
        {index.find(link.from, "links"), index.find(link.to, "links"), link.cables, Tier::group_local, rate});
  }
  return bundles;
}

// Each switch's distance from the nearest leaf; a switch that reaches none stays at -1.
std::vector<int> switch_heights(const std::vector<DataRate>& nic_rates, const std::vector<Wiring::Bundle>& bundles) {
  std::vector<int> heights;
  heights.reserve(nic_rates.size());
  for (const DataRate rate : nic_rates) heights.push_back(rate.value > 0 ? 0 : -1);
  for (int height = 0; std::ranges::find(heights, height) != heights.end(); ++height) {
    for (const Wiring::Bundle& bundle : bundles) {
      if (heights[bundle.from] == height && heights[bundle.to] < 0) heights[bundle.to] = height + 1;
      if (heights[bundle.to] == height && heights[bundle.from] < 0) heights[bundle.from] = height + 1;
    }
  }
  return heights;
}

void derive_cables(const Cluster& cluster, const std::vector<int>& heights, std::vector<DataRate> from_below,
                   std::vector<Wiring::Bundle>& bundles) {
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
  const SwitchIndex index(custom);
  Wiring wiring{.bundles = named_bundles(custom, index, cluster.node.nic_rate)};
  const PluggedNodes plugged = plug_nodes(cluster, index);
  const std::vector<int> heights = switch_heights(plugged.rates, wiring.bundles);
  derive_cables(cluster, heights, plugged.rates, wiring.bundles);
  for (const int height : heights) {
    wiring.switches.push_back(static_cast<Wiring::Level>(height < 0 ? 1 : std::min(height, 2)));
  }
  wiring.nics_per_leaf = plugged.most_on_a_leaf;
  return make_graph_fabric(cluster, std::move(wiring), plugged.ports);
}

}  // namespace rackcast
