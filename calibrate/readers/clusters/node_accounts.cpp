#include "calibrate/readers/clusters/node_accounts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "calibrate/readers/clusters/listed_nodes.hpp"
#include "scenarios/catalog/device_names.hpp"
#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/schema/cluster_keys.hpp"

namespace rackcast {
namespace {

void add_detail(NodeAccount& account, const char* key, std::string value, const char* setting, Statement::Basis basis) {
  account.details.push_back({key, std::move(value), account.place, setting, basis});
}

void add_count(NodeAccount& account, const char* key, int count, const char* setting,
               Statement::Basis basis = Statement::derived) {
  if (count > 0) add_detail(account, key, std::to_string(count), setting, basis);
}

void add_nic_rate(NodeAccount& account, DataRate rate, const char* setting) {
  if (rate.value <= 0) return;
  add_detail(account, "nic_rate", fmt::format(R"("{:g} Gb/s")", rate / gigabits_per_second(1)), setting,
             Statement::read);
}

// Each generation has its own compute capability, and came with its own PCIe.
void guess_gpu(const NcclTopology& node, NodeAccount& account) {
  const bool boardless = node.scale_up == ScaleUpKind::pcie || node.scale_up == ScaleUpKind::pairs;
  const char* hopper = boardless ? "h100-pcie" : "h100-sxm";
  const std::map<int, std::string> by_capability{{70, "v100-sxm-32gb"},
                                                 {80, boardless ? "a100-pcie-80gb" : "a100-sxm-80gb"},
                                                 {86, "l40s"},
                                                 {89, "l40s"},
                                                 {90, node.beside_grace ? "gh200" : hopper},
                                                 {100, node.beside_grace ? "gb200" : "b200"},
                                                 {103, node.beside_grace ? "gb300" : "b300"},
                                                 {120, "rtx-pro-6000"}};
  const std::map<int, std::string> by_pcie{{3, "v100-sxm-32gb"}, {4, "a100-sxm-80gb"}, {5, "h100-sxm"}, {6, "b300"}};
  if (const auto found = by_capability.find(node.compute_capability); found != by_capability.end()) {
    account.guess = found->second;
    account.guessed_from = fmt::format("sm=\"{}\"", node.compute_capability);
  } else if (const auto next = by_pcie.find(node.pcie_generation); next != by_pcie.end()) {
    account.guess = next->second;
    account.guessed_from = fmt::format("its link of PCIe {}", node.pcie_generation);
  }
}

NodeAccount account_of_xml(const NcclTopology& node, const std::string& file) {
  NodeAccount account{NodeAccount::nccl_xml,    file,     node.node_gpus,
                      "the GPUs' pci elements", node.gpu, fmt::format("PCI device {}", node.gpu_id)};
  guess_gpu(node, account);
  add_count(account, "nics", node.compute_ports, node.nic_ports > 0 ? "net elements" : "the NICs' pci elements");
  add_nic_rate(account, node.port_rate, "speed");
  if (node.scale_up) {
    const std::string kind(scale_up_names().at(static_cast<std::size_t>(*node.scale_up)));
    add_detail(account, "scale_up.kind", json_string(kind), "nvlink elements", Statement::derived);
  }
  add_count(account, "scale_up.domain", node.domain, "nvlink elements");
  add_count(account, "pcie_generation", node.pcie_generation, "link_speed");
  add_count(account, "pcie.gpus_per_switch", node.gpus_per_switch, "nested pci elements");
  add_count(account, "pcie.sockets", node.sockets, "cpu elements");
  if (!node.technology.empty()) {
    account.technology = {"", json_string(node.technology), file, "the NICs' PCI class and maker", Statement::derived};
  }
  return account;
}

NodeAccount account_of_matrix(const NodeTopology& node, const std::string& file) {
  const Json keys = node_keys(node);
  NodeAccount account{NodeAccount::nvidia_smi, file, node.gpus, "the matrix's rows"};
  if (node.gpus > 1) {
    account.guess = keys.at("gpu").get<std::string>();
    account.guessed_from = "the links between its GPUs";
  }
  add_count(account, "nics", node.compute_nics(), "the NICs nearest to GPUs");
  if (!keys.contains("scale_up")) return account;
  const Json& links = keys.at("scale_up");
  add_detail(account, "scale_up.kind", links.at("kind").dump(), "the links between GPUs", Statement::derived);
  const int domain = links.value("domain", 0);
  if (domain > 0 && node.gpus % domain == 0) add_count(account, "scale_up.domain", domain, "the links between GPUs");
  return account;
}

NodeAccount account_of_runs(const CollectiveLog& log, const std::string& file) {
  NodeAccount account{.source = NodeAccount::measurement,
                      .place = file,
                      .gpus_setting = "its ranks on each node",
                      .gpu_setting = "its devices"};
  for (const CollectiveRun& run : log.runs) {
    if (account.gpu.empty()) account.gpu = run.gpu;
    const int ranks = run.ranks * run.groups;
    // One rank on each node tests the network, and says nothing of the node's size.
    if (run.nodes > 0 && ranks > run.nodes && ranks % run.nodes == 0)
      account.gpus = std::max(account.gpus, ranks / run.nodes);
  }
  return account;
}

// A site may give a GPU's memory or board as a feature, or even the GPU itself.
std::string with_features(const std::string& type, std::string_view features) {
  std::string named = type;
  const std::string_view all = features;
  while (match_gpu(named).fit == GpuMatch::unknown && !features.empty()) {
    const std::string_view feature = scan::take_until(features, ',');
    if (match_gpu(feature).fit != GpuMatch::unknown) named = feature;
  }
  const GpuMatch plain = match_gpu(named);
  if (plain.fit != GpuMatch::likely) return named;
  const std::string family = plain.gpu.substr(0, plain.gpu.find('-'));
  for (features = all; !features.empty();) {
    const std::string feature = scan::lower(scan::take_until(features, ','));
    const bool tells = scan::contains(feature, family) || scan::contains(feature, "pcie") ||
                       feature.starts_with("sxm") || feature == "40gb" || feature == "80gb";
    if (tells && feature != scan::lower(named)) named += " " + feature;
  }
  return named;
}

}  // namespace

std::optional<NodeAccount> account_of_file(const Inspection& file) {
  if (const auto* xml = cluster_content<NcclTopology>(file)) return account_of_xml(*xml, file.file);
  if (const auto* matrix = std::get_if<NodeTopology>(&file.content)) return account_of_matrix(*matrix, file.file);
  NodeAccount account{NodeAccount::measurement, file.file};
  if (const auto* log = std::get_if<CollectiveLog>(&file.content)) account = account_of_runs(*log, file.file);
  if (const auto* kit = std::get_if<KitOutput>(&file.content); kit != nullptr && !kit->gpus.empty()) {
    account = {NodeAccount::measurement, file.file, kit->gpus_per_node, "gpus_per_node",
               kit->gpus.front().name,   "gpus"};
  }
  if (const auto* trace = std::get_if<ProfilerTrace>(&file.content)) {
    account = {NodeAccount::measurement, file.file, 0, "", trace->gpu, "its device"};
  }
  if (account.gpus == 0 && account.gpu.empty()) return std::nullopt;
  return account;
}

NodeAccount account_of_kind(const ListedKind& kind) {
  const NodeGpus::OfType main = kind.gpus.value_or(NodeGpus{}).main();
  const std::string gpu = kind.gpus ? with_features(main.type, kind.features) : "";
  return {NodeAccount::slurm, kind.place, main.count, "Gres", gpu, gpu == main.type ? "Gres" : "Gres and Features"};
}

NodeAccount account_of_fabric(const IbFabric& fabric, const std::string& file, const std::vector<std::string>& names) {
  std::set<std::string> keys;
  for (const std::string& name : names) keys.insert(host_key(name));
  std::map<int, int> rails;
  std::map<double, int> rates;
  for (const IbHost& host : fabric.hosts.hosts) {
    if (!keys.contains(host.name)) continue;
    ++rails[static_cast<int>(host.rails.size())];
    for (const IbHost::Rail& rail : host.rails) rates[rail.rate.value] += rail.rate.value > 0 ? 1 : 0;
  }
  NodeAccount account{NodeAccount::fabric, file};
  add_count(account, "nics", rails.empty() ? fabric.hosts.usual_rails : commonest(rails),
            "the usual count of a host's adapters");
  add_nic_rate(account, rates.empty() ? fabric.nic_rate : DataRate{commonest(rates)}, "the usual link of a host");
  account.technology = {"", R"("infiniband")", file, "ibnetdiscover", Statement::read};
  return account;
}

std::string json_string(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace rackcast
