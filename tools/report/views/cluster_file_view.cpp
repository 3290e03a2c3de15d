#include "tools/report/views/cluster_file_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "scenarios/catalog/device_names.hpp"
#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/schema/cluster_keys.hpp"

namespace rackcast {
namespace {

constexpr const char* make_a_scenario =
    "rackcast init --from makes a scenario of it, alone or with the cluster's other files.";

Cell file_count(std::int64_t count) { return {format_count(count), static_cast<double>(count)}; }
Cell not_stated() { return {"not stated", Tone::faint}; }

void show_file(Document& document, const SlurmTopology& topology) {
  const std::string nodes = format_counted(std::ssize(topology.nodes), "node");
  if (topology.form == SlurmTopology::flat) {
    document.verdict = "A flat Slurm topology, which names no node and no switch.";
    return;
  }
  std::map<std::string_view, std::vector<std::string>> uplinks;
  for (const SlurmTopology::Part& each : topology.switches) {
    for (const std::string& child : each.children) uplinks[child].push_back(each.name);
  }
  Table table{.columns = {{"Switch", "switch"}, {"Nodes", "nodes"}, {"Under", "under"}}};
  int leaves = 0;
  for (const SlurmTopology::Part& each : topology.switches) {
    leaves += each.nodes.empty() ? 0 : 1;
    table.rows.push_back({each.name, file_count(std::ssize(each.nodes)), join_words(uplinks[each.name])});
  }
  if (!table.rows.empty()) document.add(std::move(table));
  Table blocks{.columns = {{"Block", "block"}, {"Nodes", "nodes"}}};
  for (const SlurmTopology::Part& each : topology.blocks)
    blocks.rows.push_back({each.name, file_count(std::ssize(each.nodes))});
  if (!blocks.rows.empty()) document.add(std::move(blocks));
  if (topology.form != SlurmTopology::tree) {
    document.verdict =
        fmt::format("A Slurm topology of {} in the {} form, which names no switch.", nodes, form_name(topology.form));
    document.reason = make_a_scenario;
    return;
  }
  document.verdict =
      fmt::format("A Slurm topology of {} under {}, with {} above.", nodes, format_counted(leaves, "leaf", "leaves"),
                  format_counted(std::ssize(topology.switches) - leaves, "switch", "switches"));
  document.reason =
      "Name the file as a scenario's cluster.fabric.topology; cable counts and rates come from the scenario.";
}

Cell catalog_cell(const std::string& type) {
  const GpuMatch match = match_gpu(type);
  if (match.fit == GpuMatch::exact) return match.gpu;
  if (match.fit == GpuMatch::likely) return "probably " + match.gpu;
  return {match.fit == GpuMatch::unknown ? "unknown" : "none; nearest " + match.gpu, Tone::faint};
}

std::vector<Cell> kind_row(const ListedKind& kind) {
  const NodeGpus gpus = kind.gpus.value_or(NodeGpus{});
  std::vector<std::string> types;
  for (const auto& [type, count] : gpus.whole) {
    if (!type.empty()) types.push_back(gpus.whole.size() > 1 ? fmt::format("{} {}", count, type) : type);
  }
  return {kind.nodes > 0 ? file_count(kind.nodes) : not_stated(), kind.gpus ? file_count(gpus.count()) : not_stated(),
          join_words(types), gpus.count() > 0 ? catalog_cell(gpus.main().type) : Cell(),
          scan::excerpt(fold_host_list(kind.names))};
}

void show_file(Document& document, const NodeList& list) {
  constexpr std::array<const char*, 4> sources{"scontrol's output", "sinfo's output", "A slurm.conf", "A gres.conf"};
  std::vector<std::string> counts;
  if (const auto nodes = list.nodes()) counts.push_back(format_counted(*nodes, "node"));
  if (const auto gpus = list.gpus()) counts.push_back(format_counted(*gpus, "GPU"));
  if (!list.partitions.empty()) counts.push_back(format_counted(std::ssize(list.partitions), "partition"));
  document.verdict = fmt::format("{}, {}.", sources.at(list.source),
                                 counts.empty() ? "which counts no nodes" : "with " + join_words(counts));
  document.reason = make_a_scenario;
  Table table{.columns = {{"Nodes", "nodes"},
                          {"GPUs in each", "gpus_per_node"},
                          {"Type", "gpu_type"},
                          {"In the catalog", "catalog_gpu"},
                          {"Names", "names"}}};
  for (const ListedKind& kind : kinds_of(list.sets)) table.rows.push_back(kind_row(kind));
  if (!table.rows.empty()) document.add(std::move(table));
}

void show_file(Document& document, const NcclTopology& node) {
  document.verdict = fmt::format("NCCL's topology of {}, with {} and {}.",
                                 node.hosts > 1 ? format_counted(node.hosts, "node") : "a node",
                                 format_counted(node.gpus, "GPU"), format_counted(node.nics, "NIC"));
  document.reason = make_a_scenario;
  const auto words = [](const std::string& text) { return text.empty() ? not_stated() : Cell(text); };
  const auto figure = [&](int count) { return words(count > 0 ? format_count(count) : ""); };
  Table facts{.columns = {{"", "figure"}, {"", "value"}}};
  facts.rows = {
      {"GPU", words(node.gpu.empty() ? node.gpu_id : node.gpu)},
      {"GPUs joined by",
       node.scale_up ? Cell(std::string(scale_up_names().at(static_cast<std::size_t>(*node.scale_up)))) : not_stated()},
      {"Ports for the job's traffic", figure(node.compute_ports)},
      {"Rate of a port", words(node.port_rate.value > 0 ? format_bit_rate(node.port_rate) : "")},
      {"Network", words(node.technology)},
      {"NUMA nodes", figure(node.numa_nodes)},
      {"GPUs on a PCIe switch", figure(node.gpus_per_switch)},
      {"PCIe generation", figure(node.pcie_generation)}};
  document.add(std::move(facts));
  if (node.dumped) {
    document.add(
        Paragraph{"A dump holds only the GPUs and NICs of the job that made it, so use the whole node.", Tone::faint});
  }
}

Table flaw_table(const IbFabric& fabric) {
  Table table{.title = "Missing and slow cables", .columns = {{"From"}, {"To"}, {"Cables"}, {"Flaw"}}};
  for (const IbFabric::Flaw& flaw : fabric.flaws) {
    const bool slow = flaw.kind == IbFabric::Flaw::slow;
    table.rows.push_back({flaw.from,
                          flaw.to,
                          file_count(flaw.cables),
                          {slow ? fmt::format("{}, not {}", flaw.link, flaw.usual_link) : "missing", Tone::bad}});
  }
  return table;
}

void show_file(Document& document, const IbFabric& fabric) {
  document.verdict = fmt::format(
      "An InfiniBand fabric of {} and {}, with {} under {}.",
      format_counted(std::ssize(fabric.switches), "switch", "switches"), format_counted(fabric.adapters, "adapter"),
      format_counted(fabric.compute_nodes(), "node"), format_counted(fabric.leaves(), "leaf", "leaves"));
  document.reason = "Name the file as a scenario's cluster.fabric.topology to run on these cables, as they are.";
  std::vector<std::string> links;
  links.reserve(fabric.cables_by_link.size());
  for (const auto& [link, cables] : fabric.cables_by_link)
    links.push_back(fmt::format("{} of {}", format_count(cables), link));
  Table facts{.columns = {{"", "figure"}, {"", "value"}}};
  facts.rows = {{"Nodes that are named", format_count(fabric.named_compute_nodes())},
                {"NICs of a node", format_count(fabric.hosts.usual_rails)},
                {"Rate of a NIC", fabric.nic_rate.value > 0 ? Cell(format_bit_rate(fabric.nic_rate)) : not_stated()},
                {"Ports of a switch", format_count(fabric.usual_switch_ports())},
                {"Cables between switches", format_count(fabric.switch_cables())},
                {"All cables", join_words(links)},
                {"SHARP aggregation nodes", format_count(fabric.aggregation_nodes)}};
  document.add(std::move(facts));
  if (!fabric.flaws.empty()) document.add(flaw_table(fabric));
  Table switches{.title = "Switches",
                 .columns = {{"Switch", "switch"},
                             {"Ports", "ports"},
                             {"Cables to hosts", "host_cables"},
                             {"To switches", "switch_cables"}}};
  for (const IbFabric::Switch& each : fabric.switches) {
    switches.rows.push_back(
        {each.name, file_count(each.ports), file_count(each.adapters), file_count(each.switch_cables)});
  }
  document.csv = switches;
  document.section("", Audience::html_only).blocks.emplace_back(std::move(switches));
}

}  // namespace

void show_cluster_file(Document& document, const ClusterFile& file) {
  std::visit([&](const auto& content) { show_file(document, content); }, file.content);
}

}  // namespace rackcast
