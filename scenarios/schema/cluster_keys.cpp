#include "scenarios/schema/cluster_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/catalog/catalog.hpp"

namespace rackcast {
namespace {

constexpr Range link_rates{1e6, 1e15};
constexpr Range arithmetic_rates{1e6, 1e21};
constexpr Range processor_powers{1, 1e5};
constexpr int most_per_node = 1024;

// `hgx` is a mesh for up to four GPUs, and switches for more. `fours` are bridged meshes of four.
enum class Board { hgx, nvswitch, mesh, cube_mesh, pairs, pcie, fours };

// What a GPU's catalog entry says of the nodes that it comes in. These only set defaults, and are never written.
struct UsualNode {
  std::optional<Board> board;
  DataRate link_rate;
  DataRate nic_rate = gigabits_per_second(400);
};

void declare_gpu(Keys& keys, Gpu& gpu, UsualNode& usual) {
  static const Names architectures{"volta", "ampere", "ada", "hopper", "blackwell", "cdna3", "cdna4", "cpu"};
  static const Names boards{"hgx", "switch", "mesh", "cube-mesh", "pairs", "pcie", "fours"};
  keys.assume(gpu.name, "custom");
  keys.text({"name", "What reports and prices call it", "that of its base or file"}, gpu.name);
  keys.choice({"architecture", "Whose fitted parameters it takes", required}, gpu.architecture, architectures);
  keys.quantity({"fp32", "Rate without tensor cores", required}, gpu.fp32, arithmetic_rates);
  keys.quantity({"tf32", "Dense matrix rate", "unsupported"}, gpu.tf32, arithmetic_rates);
  keys.quantity({"bf16", "Dense matrix rate", "unsupported"}, gpu.bf16, arithmetic_rates);
  keys.quantity({"fp16", "Dense matrix rate", "unsupported"}, gpu.fp16, arithmetic_rates);
  keys.quantity({"fp8", "Dense matrix rate", "unsupported"}, gpu.fp8, arithmetic_rates);
  keys.quantity({"fp4", "Dense matrix rate", "unsupported"}, gpu.fp4, arithmetic_rates);
  keys.quantity({"fp64", "Rate without matrix units, for scientific codes",
                 "unknown; with a base, the base's for each multiprocessor"},
                gpu.fp64, arithmetic_rates);
  keys.quantity({"fp64_matrix", "Dense matrix rate", "`fp64`"}, gpu.fp64_matrix, arithmetic_rates);
  keys.count({"multiprocessors", "SMs, compute units or cores", required}, gpu.multiprocessors, {1, 1 << 16});
  keys.quantity({"memory", "What a program can allocate", required}, gpu.memory, {0x1p20, 0x1p50});
  keys.quantity({"memory_rate", "Bandwidth of that memory", required}, gpu.memory_rate, link_rates);
  keys.quantity({"rated_power", "The cap at which the rates hold", "`power`"}, gpu.rated_power, processor_powers);
  keys.assume(gpu.power, gpu.rated_power);
  keys.quantity({"power", "The cap in force; below the rated one it lowers the sustained matrix rate", "`rated_power`"},
                gpu.power, processor_powers);
  if (gpu.power.value == 0) keys.reject("power", "it is missing", R"(add it, like "700 W")");
  if (gpu.rated_power.value == 0) keys.assume(gpu.rated_power, gpu.power);
  if (!keys.writing()) gpu.pcie_rate = gigabytes_per_second(64);
  keys.quantity({"pcie_rate", "To its host and its NICs"}, gpu.pcie_rate, link_rates);
  keys.quantity({"host_link_rate", "To its host's memory, for offloading", "`pcie_rate`"}, gpu.host_link_rate,
                link_rates);
  keys.quantity({"host_memory", "Its share of its host's memory, into which HPL's matrix may spill", "128 GiB"},
                gpu.host_memory, {0x1p20, 0x1p50});
  keys.quantity(
      {"sustaining_power", "The cap at which it sustains its architecture's usual share of its rates", "`rated_power`"},
      gpu.sustaining_power, processor_powers);
  keys.number({"exponential_speed", "How fast it runs softmax's exponentials, of its architecture's first GPU's"},
              gpu.exponential_speed, {0.1, 100});
  if (keys.writing()) return;
  keys.choice({"board", "Its usual `scale_up.kind`; `hgx` is a mesh for up to four GPUs, else a switch",
               "`hgx` with a `link_rate`, else `pcie`"},
              usual.board, boards);
  keys.quantity({"link_rate", "Its usual `scale_up.rate`"}, usual.link_rate, link_rates);
  keys.quantity({"nic_rate", "Its node's usual `nic_rate`"}, usual.nic_rate, link_rates);
}

ScaleUpKind usual_scale_up(const UsualNode& usual, const Node& node) {
  constexpr int small_board = 4;
  constexpr int full_board = 8;
  if (node.scale_up.domain > node.gpus) return ScaleUpKind::nvswitch;
  switch (usual.board.value_or(usual.link_rate.value > 0 ? Board::hgx : Board::pcie)) {
    case Board::cube_mesh:
      if (node.gpus == full_board) return ScaleUpKind::cube_mesh;
      [[fallthrough]];
    case Board::hgx:
      return node.gpus <= small_board ? ScaleUpKind::mesh : ScaleUpKind::nvswitch;
    case Board::mesh:
      return ScaleUpKind::mesh;
    case Board::fours:
      if (node.gpus <= small_board || node.gpus % small_board == 0) return ScaleUpKind::mesh;
      [[fallthrough]];
    case Board::pairs:
      return node.gpus % 2 == 0 ? ScaleUpKind::pairs : ScaleUpKind::pcie;
    case Board::pcie:
      return ScaleUpKind::pcie;
    default:
      return ScaleUpKind::nvswitch;
  }
}

void declare_scale_up(Keys& keys, Node& node, const UsualNode& usual) {
  ScaleUp& links = node.scale_up;
  constexpr int four = 4;
  keys.assume(links.domain, usual.board == Board::fours && node.gpus % four == 0 ? four : node.gpus);
  keys.count({"domain", "GPUs that share it: 72 for a rack, 4 for bridged fours. A cluster may fill only part of one",
              "the node's; 4 for H200 NVL"},
             links.domain, {1, most_gpus});
  if (std::max(links.domain, node.gpus) % std::min(links.domain, node.gpus) != 0) {
    keys.reject("domain", fmt::format("it does not fit nodes of {} GPUs", node.gpus),
                fmt::format("use a multiple or a divisor of {}", node.gpus));
  }
  keys.assume(links.kind, usual_scale_up(usual, node));
  keys.choice({"kind", "How the GPUs are joined", "the usual board for that GPU and count"}, links.kind,
              scale_up_names());
  const bool switched = links.kind == ScaleUpKind::nvswitch;
  if (links.domain > node.gpus && !switched) {
    keys.reject("domain", "only a switch joins the GPUs of several nodes",
                fmt::format(R"(use {}, or the kind "switch")", node.gpus));
  }
  keys.assume(links.rate, links.kind == ScaleUpKind::pcie ? node.gpu.pcie_rate : usual.link_rate);
  keys.quantity({"rate", "Of one GPU over all its links, in one direction", "the GPU's"}, links.rate, link_rates);
  if (links.rate.value == 0) {
    keys.reject("rate", fmt::format("{} has no scale-up links of its own", node.gpu.name),
                R"(give a rate, or use the kind "pcie")");
  }
  keys.assume(links.in_switch_reduction,
              switched && (node.gpu.architecture == "hopper" || node.gpu.architecture == "blackwell"));
  keys.flag({"in_switch_reduction", "Whether the switches reduce (NVLS)", "true for Hopper and Blackwell switches"},
            links.in_switch_reduction);
  if (links.in_switch_reduction && !switched) {
    keys.reject("in_switch_reduction", "this board has no switch", R"(remove it, or use the kind "switch")");
  }
}

void declare_pcie_tree(Keys& keys, Node& node) {
  constexpr int most_on_one_socket = 4;
  PcieTree& tree = node.pcie;
  const bool large = node.gpus > most_on_one_socket && node.gpus % 2 == 0;
  keys.assume(tree.sockets, large ? 2 : 1);
  keys.assume(tree.gpus_per_switch, large && node.gpus % 4 == 0 ? 2 : 1);
  keys.count({"sockets", "CPU sockets, which share out the GPUs", "2 for an even count of GPUs above 4, else 1"},
             tree.sockets, {1, most_per_node});
  keys.count({"gpus_per_switch", "GPUs under one PCIe switch; 1 where each plugs into its socket",
              "2 for 8, 12, 16, ... GPUs, else 1"},
             tree.gpus_per_switch, {1, most_per_node});
  keys.assume(tree.uplink_rate, node.gpu.pcie_rate);
  keys.quantity({"uplink_rate", "From one switch to its socket", "the GPU's `pcie_rate`"}, tree.uplink_rate,
                link_rates);
  keys.assume(tree.socket_rate, node.gpu.pcie_rate);
  keys.quantity({"socket_rate", "From one socket to the others", "the GPU's `pcie_rate`"}, tree.socket_rate,
                link_rates);
}

void declare_stragglers(Keys& keys, Stragglers& stragglers) {
  constexpr Range speeds{0.01, 1};
  keys.number({"speed_spread", "Standard deviation of the GPUs' speeds, drawn from the seed"}, stragglers.speed_spread,
              {0, 0.2});
  keys.number({"slow_gpu_speed", "Speed of one slow GPU, as a share of the normal"}, stragglers.slow_gpu_speed, speeds);
  keys.number({"slow_link_speed", "Speed of one NIC's link"}, stragglers.slow_link_speed, speeds);
  keys.number({"clock_speed", "Speed of every GPU once its clock has sagged"}, stragglers.clock_speed, speeds);
}

void settle_cluster_size(Keys& keys, Cluster& cluster, std::optional<int> nodes, std::optional<int> gpus) {
  const int size = cluster.node.gpus;
  if (gpus && *gpus % size != 0) {
    const int below = *gpus / size * size;
    keys.reject("gpus", fmt::format("it is not a whole number of nodes of {} GPUs", size),
                below == 0 ? fmt::format("use {}, with workload.gpus for a job on part of a node", size)
                           : fmt::format("use {} or {}", below, below + size));
  }
  if (gpus && nodes && *nodes != *gpus / size) {
    keys.reject("gpus", fmt::format("it contradicts {} nodes of {} GPUs", *nodes, size), "give nodes or gpus alone");
  }
  std::int64_t count = gpus ? *gpus / size : nodes.value_or(0);
  if (count == 0) {
    for (const CustomFabric::Switch& leaf : cluster.fabric.custom.switches) count += leaf.nodes;
    for (const CustomFabric::Hosts& hosts : cluster.fabric.custom.hosts) count += hosts.nodes;
  }
  if (count == 0) keys.reject("nodes", "it is missing", "give nodes, or gpus for the total");
  if (count * std::max(size, cluster.node.nics) > most_gpus) {
    keys.reject(gpus ? "gpus" : "nodes", fmt::format("a cluster may have at most {} GPUs, and as many NICs", most_gpus),
                fmt::format("use at most {} nodes", most_gpus / std::max(size, cluster.node.nics)));
  }
  cluster.nodes = static_cast<int>(count);
}

void read_catalog_gpu(std::string_view name, Gpu& gpu, UsualNode& usual) {
  Json document;
  document["gpu"] = name;
  read_keys(document, "", "",
            [&](Keys& keys) { keys.named({"gpu", ""}, "gpus", [&](Keys& inner) { declare_gpu(inner, gpu, usual); }); });
}

// Each multiprocessor has its own FP64 units, so a cut of the chip with more of them inherits a higher rate.
void follow_multiprocessors(Gpu& gpu) {
  const CatalogEntry* entry = find_in_catalog("gpus", gpu.name);
  if (entry == nullptr || entry->keys->at("multiprocessors") == gpu.multiprocessors) return;
  const Gpu base = catalog_gpu(gpu.name);
  const double share = static_cast<double>(gpu.multiprocessors) / base.multiprocessors;
  if (gpu.fp64 == base.fp64) gpu.fp64 *= share;
  if (gpu.fp64_matrix == base.fp64_matrix) gpu.fp64_matrix *= share;
}

void declare_counted_nodes(Keys& keys, Cluster& cluster, bool of_group) {
  std::optional<int> nodes;
  std::optional<int> gpus;
  if (keys.writing()) nodes = cluster.nodes;
  const Range counts{of_group ? 0.0 : 1.0, most_gpus};
  keys.count({"nodes", "Servers",
              of_group ? "required, unless `gpus` tells" : "required, unless `gpus` or a custom topology tells"},
             nodes, counts);
  keys.count({"gpus", "The total, in place of `nodes`, so that node size can vary alone"}, gpus, counts);
  const bool empty = gpus.value_or(nodes.value_or(1)) == 0 && nodes.value_or(0) == 0;
  if (gpus > 0) cluster.node.gpus = std::min(cluster.node.gpus, *gpus);
  keys.named({"node", "One server", of_group || !keys.describing() ? required : "required, unless there are `groups`"},
             "nodes", [&](Keys& inner) { declare_node(inner, cluster.node); });
  if (!of_group) declare_shared_hardware(keys, cluster, cluster.node);
  if (empty) cluster.nodes = 0;
  if (keys.reading() && !empty) settle_cluster_size(keys, cluster, nodes, gpus);
}

}  // namespace

void declare_node(Keys& keys, Node& node) {
  UsualNode usual;
  keys.named({"gpu", "The processor: a GPU or a CPU socket", required}, "gpus",
             [&](Keys& inner) { declare_gpu(inner, node.gpu, usual); });
  // A resolved scenario keeps the GPU's name and not these, which an edited copy of it may need again.
  if (keys.reading() && !usual.board && usual.link_rate.value == 0 && find_in_catalog("gpus", node.gpu.name)) {
    Gpu namesake;
    read_catalog_gpu(node.gpu.name, namesake, usual);
  }
  if (keys.reading()) follow_multiprocessors(node.gpu);
  keys.count({"gpus", "GPUs in a node"}, node.gpus, {1, most_per_node});
  std::optional<int> generation;
  if (keys.count({"pcie_generation", "Holds the GPU's `pcie_rate` to that of 16 lanes of this generation", "the GPU's"},
                 generation, {3, 7})) {
    node.gpu.pcie_rate = std::min(node.gpu.pcie_rate, gigabytes_per_second(std::exp2(*generation + 1)));
  }
  keys.object({"scale_up", "The links between GPUs"}, [&](Keys& inner) { declare_scale_up(inner, node, usual); });
  keys.object({"pcie", "PCIe switches and sockets, which carry what no scale-up link does"},
              [&](Keys& inner) { declare_pcie_tree(inner, node); });
  keys.assume(node.nics, node.gpus);
  keys.count({"nics", "NICs of the compute fabric in a node", "one for each GPU"}, node.nics, {0, most_per_node});
  keys.assume(node.nic_rate, usual.nic_rate);
  keys.quantity({"nic_rate", "Of one NIC, in one direction", "the usual for the GPU's generation"}, node.nic_rate,
                link_rates);
}

void declare_cluster(Keys& keys, Cluster& cluster) { declare_counted_nodes(keys, cluster, false); }
void declare_group_nodes(Keys& keys, Cluster& cluster) { declare_counted_nodes(keys, cluster, true); }

void declare_shared_hardware(Keys& keys, Cluster& cluster, const Node& node) {
  keys.named({"fabric", "The network between nodes"}, "fabrics",
             [&](Keys& inner) { declare_fabric(inner, cluster.fabric, node); });
  keys.choice({"placement", "`scattered` gives the job its nodes in seeded random order"}, cluster.placement,
              {"packed", "scattered"});
  keys.object({"stragglers", "Departures from a healthy cluster"},
              [&](Keys& inner) { declare_stragglers(inner, cluster.stragglers); });
}

void declare_job_gpus(Keys& keys, int& gpus, const Cluster& cluster) {
  keys.assume(gpus, cluster.gpus());
  keys.count({"gpus", "GPUs that the job uses", "all"}, gpus, {1, most_gpus});
  if (gpus > cluster.gpus()) {
    keys.reject("gpus", "the cluster has fewer", fmt::format("use at most {}, or add nodes", cluster.gpus()));
  }
}

const Names& scale_up_names() {
  static const Names names{"switch", "mesh", "cube-mesh", "pairs", "pcie"};
  return names;
}

Gpu catalog_gpu(std::string_view name) {
  Gpu gpu;
  UsualNode usual;
  read_catalog_gpu(name, gpu, usual);
  return gpu;
}

}  // namespace rackcast
