#include "models/collectives/parameters.hpp"

#include <algorithm>
#include <utility>

#include "models/compute/parameters.hpp"
#include "models/parameter_table.hpp"

namespace rackcast {
namespace {

// InfiniBand, RoCE and Spectrum-X run the same NICs through the same transport, and no curve tells Ultra Ethernet's
// apart. With one set of parameters for all, they differ only by routing, flow control, switches and framing, and never
// by a fitted efficiency. As no one technology owns them, a fit tries them on every run that uses NCCL.
constexpr const char* verbs_home = "network.verbs";

const ParameterTable<NcclParameters>& nccl_table() {
  using P = NcclParameters;
  static const ParameterTable<P> table{
      {{&P::launch, "launch", {2, 30, 0.2}, "time to start any collective"},
       {&P::ll128_start, "ll128_start", {1, 60, 0.4}, "extra time to start the LL128 protocol"},
       {&P::simple_start, "simple_start", {1, 150, 0.4}, "extra time to start the Simple protocol"},
       {&P::nvls_start,
        "nvls_start",
        "hops",
        {5, 250, 0.3},
        "extra time to start a reduction in the NVSwitch, in LL hops"},
       {&P::direct_start,
        "direct_start",
        {1, 100, 0.3},
        "extra time to start point-to-point sends that are too large for LL"},
       {&P::simple_hop,
        "simple_hop",
        "multiple",
        {1, 16, 0.3},
        "time of a local hop under the Simple protocol, relative to one under LL or LL128"},
       {&P::host_hop,
        "host_hop",
        "multiple",
        {0.7, 5, 0.15},
        "time of a hop over PCIe, relative to one over the scale-up links"},

       {&P::simple_network_hop,
        "simple_network_hop",
        "multiple",
        {0.8, 8, 0.2},
        "time of a network hop under the Simple protocol, relative to one under LL"},
       {&P::ll_step, "ll_step", {0.3, 10, 0.2}, "the host's time for an LL step of a ring across nodes"},
       {&P::ll128_step,
        "ll128_step",
        "share",
        {0.05, 1, 0.3},
        "the host's time for an LL128 step, relative to a Simple step"},
       {&P::step_sharpness,
        "step_sharpness",
        "exponent",
        {1, 10, 0.3},
        "how well a ring across nodes hides its steps' latency behind its bytes"},

       {&P::ll128_share,
        "ll128_share",
        "share",
        {0.4, 0.9375, 0.1},
        "LL128's rate, as a share of Simple's; flags take 8 bytes in 128"},
       {&P::ll_network_rate,
        "ll_network_rate",
        "GB/s",
        {0.5, 60, 0.4},
        "the highest rate at which a node's host threads forward data under LL"},
       {&P::host_share,
        "host_share",
        "share",
        {0.15, 1, 0.2},
        "GPU-to-GPU rate through the host, as a share of PCIe's"},
       {&P::mixed_ring_share,
        "mixed_ring_share",
        "share",
        {0.4, 1, 0.1},
        "NVSwitch rate of a ring that also crosses the network, relative to one that does not"},
       {&P::tree_share,
        "tree_share",
        "share",
        {0.3, 1, 0.1},
        "NIC rate of a tree's inner nodes, which add up two children, relative to a ring's"},
       {&P::direct_share,
        "direct_share",
        "share",
        {0.5, 1, 0.05},
        "rate of point-to-point sends, relative to a ring's"},
       {&P::collnet_share,
        "collnet_share",
        "share",
        {0.4, 1, 0.2},
        "NIC rate of reduction in the network's switches, relative to a ring's"},
       {&P::last_step, "last_step", "steps", {0.02, 1, 0.4}, "time of a ring's last step, which only receives"},
       {&P::slice,
        "slice",
        "hops",
        {0.05, 10, 0.5},
        "sets the time to fill and drain a channel, which is the geometric mean of this value and the time that the "
        "bytes take"},
       {&P::tree_slice,
        "tree_slice",
        "hops",
        {0.1, 20, 0.5},
        "like `nccl.slice`, but for each level of a tree, in network hops"},
       {&P::tree_buffer,
        "tree_buffer",
        "MiB",
        {0.1, 32, 0.4},
        "the most data that a level of a tree holds for each NIC before passing it to the next level"},
       {&P::nvls_round,
        "nvls_round",
        "hops",
        {0.5, 60, 0.4},
        "time of one round of scatter, reduce and gather in the NVSwitch, for each rank"},
       {&P::direct_peer,
        "direct_peer",
        {0.03, 5, 0.4},
        "time that each further peer adds to an all-to-all within a scale-up domain"}},
      {{"nccl",
        {.launch = microseconds(6.6),
         .ll128_start = microseconds(8),
         .simple_start = microseconds(10),
         .direct_start = microseconds(5),
         .nvls_start = 30,
         .simple_hop = 5,
         .host_hop = 1.5,
         .simple_network_hop = 2.5,
         .ll_step = microseconds(1.5),
         .ll128_step = 0.35,
         .step_sharpness = 3,
         .ll128_share = 0.9,
         .ll_network_rate = 10,
         .host_share = 0.4,
         .mixed_ring_share = 0.8,
         .tree_share = 0.78,
         .direct_share = 0.95,
         .collnet_share = 0.8,
         .last_step = 0.25,
         .slice = 1,
         .tree_slice = 2,
         .tree_buffer = 2,
         .nvls_round = 6,
         .direct_peer = microseconds(0.5)}}}};
  return table;
}

const ParameterTable<NetworkParameters>& network_table() {
  using P = NetworkParameters;
  static const ParameterTable<P> table{
      {{&P::latency,
        "latency",
        {0.5, 300, 0.3},
        "time of one LL hop from GPU to GPU through two NICs, not counting switches and cables"},
       {&P::step, "step", {2, 500, 0.3}, "the host's time to post and complete one Simple step of a connection"},
       {&P::nic_share, "nic_share", "share", {0.05, 1, 0.03}, "share of its payload rate that a NIC delivers"},
       {&P::pcie_share, "pcie_share", "share", {0.05, 1, 0.2}, "share of a GPU's PCIe rate that its NICs get"},
       {&P::copy_rate,
        "copy_rate",
        "GB/s",
        {0.5, 50, 0.5},
        "rate at which NCCL's host thread copies data for each NIC"}},
      {{.name = verbs_home,
        .priors = {.latency = microseconds(5), .step = microseconds(20), .nic_share = 0.97, .pcie_share = 0.85},
        .within = "nccl"},
       {"network.efa", {.latency = microseconds(25), .step = microseconds(40), .nic_share = 0.95, .pcie_share = 0.85}},
       {"network.slingshot",
        {.latency = microseconds(6), .step = microseconds(40), .nic_share = 0.95, .pcie_share = 0.6}},
       // Its protocol runs on the host's cores. MPI has every core for that, and NCCL one thread.
       {.name = "network.omnipath",
        .priors = {.latency = microseconds(8),
                   .step = microseconds(40),
                   .nic_share = 0.95,
                   .pcie_share = 0.5,
                   .copy_rate = 5},
        .least_spread = 0.4},
       // Without RDMA, every byte is copied through the host's memory and its kernel.
       {.name = "network.tcp",
        .priors = {.latency = microseconds(40), .step = microseconds(80), .nic_share = 0.75, .pcie_share = 0.15},
        .least_spread = 0.2}}};
  return table;
}

}  // namespace

bool uses_verbs(const Technology& technology) {
  const std::string& name = technology.name;
  return name == "infiniband" || name == "roce" || name == "spectrum-x" || name == "ultra-ethernet";
}

NcclParameters nccl_parameters(const Profile& profile) { return nccl_table().resolve(profile, "nccl"); }

NetworkParameters network_parameters(const Profile& profile, const Cluster& cluster) {
  if (!cluster.has_fabric()) return {};
  const Technology& technology = cluster.fabric.technology;
  NetworkParameters network =
      network_table().resolve(profile, uses_verbs(technology) ? verbs_home : "network." + technology.name);
  if (network.copy_rate > 0 && cluster.node.gpu.architecture != "cpu") {
    const DataRate payload_rate = cluster.node.nic_rate * technology.payload_share;
    network.nic_share = std::min(network.nic_share, DataRate{network.copy_rate * 1e9} / payload_rate);
  }
  return network;
}

LinkEfficiency link_efficiency(const Profile& profile, const Cluster& cluster) {
  const NetworkParameters network = network_parameters(profile, cluster);
  return {gpu_parameters(profile, cluster.node.gpu).scale_up_share, nccl_parameters(profile).host_share,
          network.nic_share, network.pcie_share};
}

std::shared_ptr<const Hardware> build_hardware(Machine machine, const Profile& profile) {
  Cluster alike = machine.cabled_as();
  for (NodeGroup& group : machine.groups) {
    alike.node = group.node;
    group.efficiency = link_efficiency(profile, alike);
  }
  return std::make_shared<const Hardware>(std::move(machine));
}

Allocation alone_on(const Cluster& cluster, const Profile& profile, std::uint64_t seed) {
  return {cluster, link_efficiency(profile, cluster), seed};
}

void list_collective_parameters(std::vector<Parameter>& parameters) {
  nccl_table().list(parameters);
  network_table().list(parameters);
}

}  // namespace rackcast
