#include "tools/report/views/cluster_drawing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "sim/arithmetic.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "topologies/fabrics/inventory.hpp"
#include "topologies/fabrics/switch_fabric.hpp"

namespace rackcast {
namespace {

constexpr int most_racks_drawn = 8;
constexpr std::size_t most_switches_drawn = 16;
constexpr int most_groups_drawn = 4;

std::string describe_scale_up(const Node& node, const std::string& processor) {
  constexpr std::array labels{"switched", "direct mesh", "cube mesh", "bridged pairs", "PCIe only"};
  const ScaleUp& links = node.scale_up;
  const bool islands =
      links.domain != node.gpus && (links.kind == ScaleUpKind::mesh || links.kind == ScaleUpKind::nvswitch);
  return fmt::format("{}{}, {} a {}", labels.at(static_cast<std::size_t>(links.kind)),
                     islands ? fmt::format(" in domains of {}", links.domain) : "",
                     format_rate(links.kind == ScaleUpKind::pcie ? node.gpu.pcie_rate : links.rate), processor);
}

ClusterChart::Links loaded_links(Tier tier, std::string detail, const Summary& summary) {
  const auto load = std::ranges::find(summary.tiers, tier, &TierLoad::tier);
  if (load == summary.tiers.end()) return {tier_name(tier), std::move(detail)};
  return {tier_name(tier), std::move(detail), load->mean, load->peak};
}

struct DrawnRack {
  ClusterChart::Rack rack;
  int first_node = 0, nics = 0;
};

// The first racks of each group of nodes.
std::vector<DrawnRack> racks_to_draw(const Result& result, const Machine& machine) {
  const CostResult& cost = result.economics.cost;
  const int for_each_group = std::max(1, most_racks_drawn / static_cast<int>(machine.groups.size()));
  std::vector<DrawnRack> drawn;
  int first_node = 0;
  for (const NodeGroup& group : machine.groups) {
    const auto priced = std::ranges::find(cost.groups, group.name, &GroupCost::name);
    const bool grouped = priced != cost.groups.end() && priced->racks > 0;
    const int height =
        grouped ? divide_up(group.nodes, static_cast<int>(priced->racks)) : std::max(1, cost.racks.nodes_per_rack);
    const int job_gpus = result.summary.use.gpus > 0 ? result.summary.use.gpus : group.nodes * group.node.gpus;
    const int used = grouped ? priced->gpus_used : job_gpus;
    for (int rack = 0; rack < std::min(for_each_group, divide_up(group.nodes, height)); ++rack) {
      const int nodes = std::min(height, group.nodes - rack * height);
      const int used_here = std::clamp(used - rack * height * group.node.gpus, 0, nodes * group.node.gpus);
      drawn.push_back({{nodes, group.node.gpus, used_here}, first_node + rack * height, group.node.nics});
    }
    first_node += group.nodes;
  }
  return drawn;
}

// One row of the drawing: the switches that the row below reaches, as far as they fit.
struct SwitchRow {
  std::map<int, int> boxes;  // by switch
  std::vector<std::pair<int, int>> cables;

  // Each pair is a box of the row below, and a switch.
  explicit SwitchRow(const std::set<std::pair<int, int>>& reached) {
    std::set<int> switches;
    for (const auto& pair : reached) switches.insert(pair.second);
    // Evenly spaced, so that every rack and every plane keeps some of its own.
    const std::vector<int> all(switches.begin(), switches.end());
    const std::size_t count = std::min(all.size(), most_switches_drawn);
    for (std::size_t box = 0; box < count; ++box) boxes[all[box * all.size() / count]] = static_cast<int>(box);
    for (const auto& [below, reached_switch] : reached) {
      if (const auto box = boxes.find(reached_switch); box != boxes.end()) cables.emplace_back(below, box->second);
    }
  }

  int size() const { return static_cast<int>(boxes.size()); }
};

SwitchRow leaf_row(const std::vector<DrawnRack>& racks, const SwitchFabric& fabric) {
  std::set<std::pair<int, int>> reached;
  for (int rack = 0; rack < std::ssize(racks); ++rack) {
    for (int node = 0; node < racks[rack].rack.nodes; ++node) {
      for (int nic = 0; nic < racks[rack].nics; ++nic) {
        reached.emplace(rack, fabric.port(racks[rack].first_node + node, nic).leaf);
      }
    }
  }
  return SwitchRow(reached);
}

SwitchRow row_above(const SwitchRow& below, const Wiring& wiring, Tier tier) {
  std::set<std::pair<int, int>> reached;
  for (const Wiring::Bundle& bundle : wiring.bundles) {
    if (bundle.tier != tier) continue;
    for (const auto& [low, high] : {std::pair{bundle.from, bundle.to}, {bundle.to, bundle.from}}) {
      const auto box = below.boxes.find(low);
      if (box != below.boxes.end() && wiring.switches[high] > wiring.switches[low]) reached.emplace(box->second, high);
    }
  }
  return SwitchRow(reached);
}

std::string describe_cables(const Inventory& inventory, Tier tier) {
  std::string detail;
  for (const CableRun& run : inventory.runs) {
    if (run.tier != tier || run.cables == 0) continue;
    detail += fmt::format("{}{} of {}", detail.empty() ? "" : ", ", format_counted(run.cables, "cable"),
                          format_bit_rate(run.rate));
  }
  return detail;
}

// For what joins switches side by side: a dragonfly's groups, or two sites. Each box stands for what it joins.
void add_joining_level(ClusterChart& chart, std::string name, int count, ClusterChart::Links links) {
  const int below = chart.levels.back().drawn;
  const int drawn = std::min({count, below, most_groups_drawn});
  for (int box = 0; box < below; ++box) links.cables.emplace_back(box, box * drawn / below);
  chart.levels.push_back({std::move(name), count, drawn, std::move(links)});
}

void add_switches(ClusterChart& chart, const std::vector<DrawnRack>& racks, const Machine& machine,
                  const Summary& summary) {
  const Cluster cabled = machine.cabled_as();
  const Inventory inventory = take_inventory(machine);
  const std::unique_ptr<SwitchFabric> fabric = make_fabric(cabled);
  const Wiring wiring = fabric->wiring();
  const auto links_of = [&](Tier tier) { return loaded_links(tier, describe_cables(inventory, tier), summary); };
  const auto add_row = [&](const SwitchRow& row, Tier tier, const std::string& kind, std::int64_t count) {
    if (row.boxes.empty()) return;
    chart.levels.push_back({kind + (count == 1 ? " switch" : " switches"), count, row.size(), links_of(tier)});
    chart.levels.back().below.cables = row.cables;
  };
  const SwitchRow leaves = leaf_row(racks, *fabric);
  const SwitchRow spines = row_above(leaves, wiring, Tier::leaf_spine);
  add_row(leaves, Tier::node_leaf, "leaf", inventory.leaves);
  add_row(spines, Tier::leaf_spine, "spine", inventory.spines);
  add_row(row_above(spines, wiring, Tier::spine_core), Tier::spine_core, "core", inventory.cores);
  if (chart.levels.empty()) return;

  if (inventory.cables(Tier::group_local) > 0) {
    add_joining_level(chart, inventory.pods == 1 ? "group" : "groups", inventory.pods, links_of(Tier::group_local));
  }
  if (inventory.cables(Tier::group_global) > 0) {
    add_joining_level(chart, "mesh of groups", 1, links_of(Tier::group_global));
  }
  if (const std::optional<Sites>& sites = cabled.fabric.sites) {
    const std::string detail =
        fmt::format("{}, {} one way", format_bit_rate(sites->rate), format_duration(sites->latency));
    add_joining_level(chart, "link between the sites", 1, loaded_links(Tier::site_link, detail, summary));
  }
}

void add_drawing(Document& document, const Result& result) {
  if (std::string binds = explain_bottleneck(result); !binds.empty()) document.add(Paragraph{std::move(binds)});
  document.add(cluster_chart(result, describe_cluster(result.scenario)));
}

}  // namespace

ClusterChart cluster_chart(const Result& result, std::string title) {
  const Machine machine = machine_of(result.scenario);
  const Node& node = result.scenario.cluster.node;
  const std::string processor = processor_noun(result.scenario.cluster);
  const std::vector<DrawnRack> racks = racks_to_draw(result, machine);
  std::int64_t gpus = 0;
  std::int64_t nodes = 0;
  for (const NodeGroup& group : machine.groups) {
    nodes += group.nodes;
    gpus += std::int64_t{group.nodes} * group.node.gpus;
  }
  const std::int64_t all_racks = std::max<std::int64_t>(result.economics.cost.racks.count, std::ssize(racks));
  ClusterChart chart{
      .title = std::move(title),
      .racks_caption = fmt::format("{} in {}{}", format_counted(nodes, "node"), format_counted(all_racks, "rack"),
                                   all_racks > std::ssize(racks) ? fmt::format(" ({} drawn)", racks.size()) : ""),
      .processors = format_counted(gpus, processor),
      .computing = computing_share(result),
      .scale_up = loaded_links(node.scale_up.kind == ScaleUpKind::pcie ? Tier::pcie : Tier::scale_up,
                               describe_scale_up(node, processor), result.summary)};
  for (const DrawnRack& drawn : racks) chart.racks.push_back(drawn.rack);
  if (machine.cabled_as().has_fabric()) add_switches(chart, racks, machine, result.summary);
  return chart;
}

Document cluster_drawing(const Result& result) {
  Document document{.title = result.name()};
  document.section("The cluster and its load");
  add_drawing(document, result);
  return document;
}

Document cluster_drawings(const Comparison& comparison) {
  Document document{.title = "The clusters and their load"};
  for (const Result& result : comparison.results) {
    document.section(result.name());
    add_drawing(document, result);
  }
  return document;
}

}  // namespace rackcast
