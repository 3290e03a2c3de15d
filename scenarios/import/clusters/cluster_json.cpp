// A cluster's file as `inspect --json` gives it. Of `nodes`, `gpus`, `nics` and `switches`, those that it does not
// state are left out.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/catalog/device_names.hpp"
#include "scenarios/import/clusters/cluster_file.hpp"
#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/schema/cluster_keys.hpp"

namespace rackcast {
namespace {

Json count_if_known(std::int64_t count) { return count > 0 ? Json(count) : Json(); }
Json rate_if_known(DataRate rate) { return rate.value > 0 ? Json(rate.value) : Json(); }
Json name_if_known(const std::string& name) { return name.empty() ? Json() : Json(name); }

void add_cluster_keys(Json& out, const SlurmTopology& topology) {
  out["form"] = form_name(topology.form);
  if (topology.form != SlurmTopology::flat) out["nodes"] = topology.nodes.size();
  if (topology.form == SlurmTopology::tree) {
    Json switches = Json::array(), links = Json::array();
    for (const SlurmTopology::Part& each : topology.switches) {
      switches.push_back({{"name", each.name}, {"nodes", each.nodes.size()}});
      for (const std::string& child : each.children) links.push_back({{"from", child}, {"to", each.name}});
    }
    out["switches"] = std::move(switches);
    out["links"] = std::move(links);
  }
  for (const SlurmTopology::Part& each : topology.blocks) {
    out["blocks"].push_back({{"name", each.name}, {"nodes", each.nodes.size()}});
  }
}

Json listed_kind_json(const ListedKind& kind) {
  const NodeGpus gpus = kind.gpus.value_or(NodeGpus{});
  Json out;
  out["nodes"] = count_if_known(kind.nodes);
  out["gpus_per_node"] = kind.gpus ? Json(gpus.count()) : Json();
  out["gpu_type"] = name_if_known(gpus.main().type);
  out["catalog_gpu"] = name_if_known(find_catalog_gpu(gpus.main().type).value_or(""));
  out["mig_slices_per_node"] = gpus.mig_slices;
  out["names"] = name_if_known(fold_host_list(kind.names));
  return out;
}

void add_cluster_keys(Json& out, const NodeList& list) {
  if (const auto nodes = list.nodes()) out["nodes"] = *nodes;
  if (const auto gpus = list.gpus()) out["gpus"] = *gpus;
  std::int64_t gpu_nodes = 0, unavailable = 0;
  std::map<std::string, std::int64_t> types;
  for (const NodeList::Set& set : list.sets) {
    unavailable += set.unavailable ? set.nodes : 0;
    if (!set.gpus || set.gpus->count() == 0) continue;
    gpu_nodes += set.nodes;
    for (const auto& [type, count] : set.gpus->whole) {
      types[type.empty() ? "unnamed" : type] += std::int64_t{std::max(1, set.nodes)} * count;
    }
  }
  out["gpu_nodes"] = list.nodes() && list.gpus() ? Json(gpu_nodes) : Json();
  out["gpu_types"] = list.gpus() ? Json(types) : Json();
  out["unavailable_nodes"] = unavailable;
  out["partitions"] = count_if_known(std::ssize(list.partitions));
  Json& kinds = out["node_kinds"] = Json::array();
  for (const ListedKind& kind : kinds_of(list.sets)) kinds.push_back(listed_kind_json(kind));
}

void add_cluster_keys(Json& out, const NcclTopology& node) {
  if (node.hosts > 1) out["nodes"] = node.hosts;
  if (node.gpus > 0) out["gpus"] = node.gpus;
  if (node.nics > 0) out["nics"] = node.nics;
  out["gpu"] = name_if_known(node.gpu);
  out["nic_ports"] = count_if_known(node.nic_ports);
  out["compute_ports"] = count_if_known(node.compute_ports);
  out["port_bytes_per_s"] = rate_if_known(node.port_rate);
  out["technology"] = name_if_known(node.technology);
  out["scale_up"] =
      node.scale_up ? Json{{"kind", scale_up_names().at(static_cast<std::size_t>(*node.scale_up))}} : Json();
  out["numa_nodes"] = node.numa_nodes;
  out["gpus_per_pcie_switch"] = count_if_known(node.gpus_per_switch);
  out["pcie_generation"] = count_if_known(node.pcie_generation);
  out["pci_classes"] = node.pci_classes;
}

void add_cluster_keys(Json& out, const IbFabric& fabric) {
  using Flaw = IbFabric::Flaw;
  if (fabric.named_compute_nodes() > 0) out["nodes"] = fabric.named_compute_nodes();
  out["nics"] = fabric.adapters;
  out["switches"] = fabric.switches.size();
  out["leaves"] = fabric.leaves();
  out["spines"] = std::ssize(fabric.switches) - fabric.leaves();
  out["switch_ports"] = count_if_known(fabric.usual_switch_ports());
  out["switch_cables"] = fabric.switch_cables();
  out["cables_by_link"] = fabric.cables_by_link;
  out["nameless_nodes"] = fabric.compute_nodes() - fabric.named_compute_nodes();
  out["nameless_nics"] = fabric.hosts.nameless_adapters - fabric.hosts.default_named_adapters;
  out["default_named_nics"] = fabric.hosts.default_named_adapters;
  out["other_hosts"] = std::ssize(fabric.hosts.hosts) - fabric.compute_nodes();
  out["nics_per_node"] = fabric.hosts.usual_rails;
  out["nic_bytes_per_s"] = rate_if_known(fabric.nic_rate);
  out["aggregation_nodes"] = fabric.aggregation_nodes;
  out["missing_switch_cables"] = fabric.flawed_cables(Flaw::missing, false);
  out["slow_switch_cables"] = fabric.flawed_cables(Flaw::slow, false);
  out["missing_node_cables"] = fabric.flawed_cables(Flaw::missing, true);
  out["slow_node_cables"] = fabric.flawed_cables(Flaw::slow, true);
  Json flaws = Json::array(), links = Json::array();
  for (const Flaw& flaw : fabric.flaws) {
    flaws.push_back({{"kind", flaw.kind == Flaw::slow ? "slow" : "missing"},
                     {"from", flaw.from},
                     {"to", name_if_known(flaw.to)},
                     {"cables", flaw.cables},
                     {"link", name_if_known(flaw.link)}});
  }
  for (const IbFabric::Bundle& bundle : fabric.bundles) {
    links.push_back({{"from", fabric.switches[bundle.from].name},
                     {"to", fabric.switches[bundle.to].name},
                     {"cables", bundle.cables},
                     {"bytes_per_s", rate_if_known(bundle.rate)}});
  }
  out["flaws"] = std::move(flaws);
  out["links"] = std::move(links);
}

}  // namespace

void add_cluster_file_json(Json& object, const ClusterFile& file) {
  std::visit([&](const auto& content) { add_cluster_keys(object, content); }, file.content);
}

}  // namespace rackcast
