#include "tools/report/views/cluster_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "scenarios/keys/names.hpp"
#include "scenarios/study/site_report.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

std::string technology_label(const std::string& name) {
  constexpr std::array<std::pair<std::string_view, const char*>, 8> labels{{{"infiniband", "InfiniBand"},
                                                                            {"roce", "RoCE"},
                                                                            {"spectrum-x", "Spectrum-X"},
                                                                            {"ultra-ethernet", "Ultra Ethernet"},
                                                                            {"efa", "EFA"},
                                                                            {"slingshot", "Slingshot"},
                                                                            {"omnipath", "Omni-Path"},
                                                                            {"tcp", "TCP"}}};
  for (const auto& [key, label] : labels) {
    if (key == name) return label;
  }
  return name;
}

const char* topology_label(Topology topology) {
  constexpr std::array labels{"fat tree", "rail-only fabric", "dragonfly", "dragonfly+", "custom fabric"};
  return labels.at(static_cast<std::size_t>(topology));
}

std::string describe_failed_links(const FailedLinks& failed) {
  if (failed.count == 0) return "";
  return fmt::format(", {} between switches {}", format_counted(failed.count, "cable"),
                     failed.speed == 0 ? "dead" : "at " + format_share(failed.speed) + " speed");
}

std::string describe_nics(const Node& node) {
  return fmt::format("{} x {}", node.nics, format_bit_rate(node.nic_rate));
}

std::string describe_links(const Fabric& fabric, const std::string& nics) {
  std::string ratios;
  if (std::ranges::any_of(fabric.oversubscription, [](double ratio) { return ratio != 1; })) {
    for (const double ratio : fabric.oversubscription) ratios += fmt::format(" {:.3g}:1,", ratio);
  }
  const std::string sites =
      fabric.sites ? fmt::format(", in two sites {} apart and joined by {}", format_duration(fabric.sites->latency),
                                 format_bit_rate(fabric.sites->rate))
                   : "";
  return fmt::format("{} {},{} {} a node{}{}", technology_label(fabric.technology.name),
                     topology_label(fabric.topology), ratios, nics, describe_failed_links(fabric.failed_links), sites);
}

// What a part of the breakdown waits on; empty for a part that is not known here.
std::string resource_behind(const std::string& part, const std::string& processor) {
  if (part == "matrix" || part == "attention" || part == "arithmetic") return "the " + processor + "s' arithmetic";
  if (part == "elementwise" || part == "optimizer" || part.ends_with("_reads") || part.ends_with("_passes")) {
    return "the " + processor + "s' memory bandwidth";
  }
  if (part == "host") return "the host's launching of kernels";
  if (is_communication(part) || part == "overlap_slowdown") return "communication";
  return "";
}

std::string explain_binding_resource(const Result& result) {
  const Summary& summary = result.summary;
  std::vector<StepPart> resources;
  Seconds communication;
  for (const StepPart& part : summary.parts) {
    std::string name = resource_behind(part.name, processor_noun(result.scenario.cluster));
    if (name == "communication") communication += part.time;
    if (name.empty()) name = part_phrase(part.name);
    const auto known = std::ranges::find(resources, name, &StepPart::name);
    (known == resources.end() ? resources.emplace_back(StepPart{name}) : *known).time += part.time;
  }
  if (resources.empty()) return "";
  const StepPart& largest = *std::ranges::max_element(resources, {}, [](const StepPart& p) { return p.time.value; });
  std::string text = fmt::format("What binds is {}, at {} of the {}", largest.name,
                                 format_share(largest.time / summary.time), summary.work);
  if (largest.name != "communication" && communication.value > 0) {
    text += fmt::format("; communication that is not hidden takes {}", format_share(communication / summary.time));
  }
  return text + ".";
}

}  // namespace

std::string processor_noun(const Cluster& cluster) { return is_cpu(cluster.node.gpu) ? "socket" : "GPU"; }

std::string processor_noun(std::span<const Result> results) {
  const std::string noun = processor_noun(results.front().scenario.cluster);
  const auto alike = [&](const PoolUse& pool) { return processor_noun(pool.cluster) == noun; };
  const auto all_alike = [&](const Result& result) {
    return alike(result.summary.use) && std::ranges::all_of(result.summary.other_pools, alike);
  };
  return std::ranges::all_of(results, all_alike) ? noun : "processor";
}

std::string processors_heading(const std::string& noun) { return capitalised(noun) + "s"; }

std::string describe_nodes(const Cluster& cluster) {
  return fmt::format("{} of {} {}", format_counted(cluster.nodes, "node"), cluster.node.gpus, cluster.node.gpu.name);
}

std::string describe_fabric(const Cluster& cluster) {
  return cluster.has_fabric() ? describe_links(cluster.fabric, describe_nics(cluster.node)) : "";
}

std::string describe_nodes(const Scenario& scenario) {
  if (scenario.groups.empty()) return describe_nodes(scenario.cluster);
  std::vector<std::string> groups;
  groups.reserve(scenario.groups.size());
  for (const ClusterGroup& group : scenario.groups) {
    groups.push_back(fmt::format("{} ({})", describe_nodes(cluster_of(scenario, group)), group.name));
  }
  return join_words(groups);
}

std::string describe_fabric(const Scenario& scenario) {
  if (!machine_of(scenario).cabled_as().has_fabric()) return "";
  std::vector<std::string> nics;
  for (const ClusterGroup& group : groups_of(scenario)) {
    const std::string own = describe_nics(group.node);
    if (group.node.nics > 0 && std::ranges::count(nics, own) == 0) nics.push_back(own);
  }
  return describe_links(scenario.cluster.fabric, join_words(nics, "or"));
}

std::string describe_cluster(const Scenario& scenario) {
  const std::string fabric = describe_fabric(scenario);
  return describe_nodes(scenario) + (fabric.empty() ? "" : "; " + fabric);
}

void add_groups_section(Document& document, const Result& result) {
  const std::vector<GroupCost>& groups = result.economics.cost.groups;
  if (groups.empty()) return;
  Table table{
      .columns = {{"Group"}, {"Nodes"}, {"In use"}, {"Tenure"}, {"To buy"}, {"Power"}, {"An hour"}, {"Fails every"}}};
  for (const GroupCost& group : groups) {
    const bool rented = group.tenure == Tenure::rented;
    table.rows.push_back(
        {group.name, describe_nodes(cluster_of(result.scenario, *find_group(result.scenario, group.name))),
         Cell(1.0 * group.gpus_used, Measure::count),
         std::string(tenure_names()[static_cast<std::size_t>(group.tenure)]),
         rented ? Cell() : Cell(group.basis.capital_usd(), Measure::usd),
         rented ? Cell() : Cell(group.basis.rated_power.value, Measure::watts),
         Cell(group.hourly.total(), Measure::usd), Cell(days(1 / group.failures_per_day).value, Measure::seconds)});
  }
  document.section("Groups of nodes");
  document.add(std::move(table));
}

double computing_share(const Result& result) {
  const Summary& summary = result.summary;
  Seconds computing;
  for (const StepPart& part : summary.parts) {
    if (resource_behind(part.name, "processor").starts_with("the processors'")) computing += part.time;
  }
  // Some kinds of work do not divide their time by resource.
  return computing.value > 0 ? computing / summary.time : summary.use.busy_share;
}

std::string explain_bottleneck(const Result& result) {
  std::string text = explain_binding_resource(result);
  if (const TierLoad* busiest = busiest_tier(result.summary.tiers)) {
    text += fmt::format("{}The busiest links are the {} tier's: {} full on average, and {} at their peak.",
                        text.empty() ? "" : " ", tier_name(busiest->tier), format_share(busiest->mean),
                        format_share(busiest->peak));
  }
  if (const std::string link = explain_site_link(result); !link.empty()) text += " " + link;
  return text;
}

Table tier_table(const Summary& summary) {
  Table table{.columns = {{"Tier"}, {"Mean load"}, {"Peak load"}, {}}};
  const TierLoad* busiest = busiest_tier(summary.tiers);
  for (const TierLoad& load : summary.tiers) {
    table.rows.push_back({tier_name(load.tier),
                          {load.mean, Measure::share},
                          {load.peak, Measure::share},
                          {&load == busiest ? "busiest" : "", Tone::strong}});
  }
  return table;
}

}  // namespace rackcast
