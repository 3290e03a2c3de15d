#include "models/collectives/parameters.hpp"

#include "models/compute/parameters.hpp"
#include "models/parameter_table.hpp"

namespace rackcast {
namespace {

const ParameterTable<NcclParameters>& nccl_table() {
  using P = NcclParameters;
  static const ParameterTable<P> table{
      {{&P::launch, "launch", {2, 30, 0.3}, "starting any collective"},
       {&P::ll128_start, "ll128_start", {1, 60, 0.6}, "further start of the LL128 protocol"},
       {&P::simple_start, "simple_start", {1, 150, 0.6}, "further start of the Simple protocol"},
       {&P::nvls_start, "nvls_start", {5, 250, 0.5}, "further start of a reduction in the NVSwitch"},
       {&P::ll128_hop, "ll128_hop", "multiple", {1, 8, 0.4}, "a local LL128 step, of an LL step"},
       {&P::simple_hop, "simple_hop", "multiple", {1, 16, 0.4}, "a local Simple step, of an LL step"},
       {&P::host_hop, "host_hop", "multiple", {0.7, 5, 0.3}, "a step over PCIe, of one over the scale-up links"},
       {&P::ll128_network_hop, "ll128_network_hop", "multiple", {0.8, 5, 0.3}, "a network LL128 step, of an LL step"},
       {&P::simple_network_hop,
        "simple_network_hop",
        "multiple",
        {0.8, 8, 0.3},
        "a network Simple step, of an LL step"},
       {&P::ll_share, "ll_share", "share", {0.1, 0.5, 0.3}, "LL's rate, of Simple's; flags take half of the bytes"},
       {&P::ll128_share,
        "ll128_share",
        "share",
        {0.4, 0.9375, 0.15},
        "LL128's rate, of Simple's; flags take 8 bytes in 128"},
       {&P::ll_network_rate,
        "ll_network_rate",
        "GB/s",
        {0.5, 60, 0.6},
        "the most that a node's host threads forward under LL"},
       {&P::host_share, "host_share", "share", {0.15, 1, 0.3}, "GPU-to-GPU rate through the host, of PCIe's"},
       {&P::mixed_ring_share,
        "mixed_ring_share",
        "share",
        {0.4, 1, 0.15},
        "scale-up rate of a ring that also crosses the network, of one that does not"},
       {&P::tree_share,
        "tree_share",
        "share",
        {0.3, 1, 0.2},
        "NIC rate of a tree's inner nodes, which add up two children, of a ring's"},
       {&P::tree_buffer,
        "tree_buffer",
        "MiB",
        {0.25, 32, 0.6},
        "data that each level of a tree holds for each NIC before the next level has it"},
       {&P::tree_ramp,
        "tree_ramp",
        "multiple",
        {0.3, 40, 0.7},
        "data a NIC at which chunks near their full size, of tree_buffer"},
       {&P::direct_share,
        "direct_share",
        "share",
        {0.5, 1.1, 0.1},
        "scale-up rate of point-to-point sends, of a ring's"},
       {&P::direct_start, "direct_start", {1, 100, 0.6}, "further start of point-to-point sends above the LL sizes"},
       {&P::direct_peer, "direct_peer", {0.03, 5, 0.7}, "each further peer of an all-to-all within a domain"},
       {&P::collnet_share,
        "collnet_share",
        "share",
        {0.4, 1, 0.2},
        "NIC rate of reduction in the network's switches, of a ring's"}},
      {{"nccl",
        {microseconds(6.6),
         microseconds(8),
         microseconds(20),
         microseconds(50),
         2.5,
         5,
         1.5,
         1.4,
         2.5,
         0.35,
         0.85,
         12,
         0.4,
         0.8,
         0.7,
         6,
         3,
         0.92,
         microseconds(15),
         microseconds(0.5),
         0.8}}}};
  return table;
}

const ParameterTable<NetworkParameters>& network_table() {
  using P = NetworkParameters;
  static const ParameterTable<P> table{
      {{&P::latency,
        "latency",
        {0.5, 300, 0.5},
        "one LL step from GPU to GPU through two NICs, switches and cables apart"},
       {&P::nic_share, "nic_share", "share", {0.3, 1, 0.08}, "what a NIC delivers of its payload rate"},
       {&P::pcie_share, "pcie_share", "share", {0.05, 1, 0.2}, "what a GPU's NICs get of its PCIe rate"}},
      {{"network.infiniband", {microseconds(4), 0.97, 0.85}},
       {"network.roce", {microseconds(5), 0.97, 0.85}},
       {"network.efa", {microseconds(20), 0.92, 0.85}},
       {"network.slingshot", {microseconds(5), 0.95, 0.7}},
       {"network.omnipath", {microseconds(8), 0.8, 0.5}},
       // Without RDMA, every byte is copied through the host's memory and its kernel.
       {"network.tcp", {microseconds(40), 0.75, 0.15}}}};
  return table;
}

}  // namespace

NcclParameters nccl_parameters(const Profile& profile) { return nccl_table().resolve(profile, "nccl"); }

NetworkParameters network_parameters(const Profile& profile, const Cluster& cluster) {
  if (!cluster.has_fabric()) return {};
  return network_table().resolve(profile, "network." + cluster.fabric.technology.name);
}

LinkEfficiency link_efficiency(const Profile& profile, const Cluster& cluster) {
  const NetworkParameters network = network_parameters(profile, cluster);
  return {gpu_parameters(profile, cluster.node.gpu).scale_up_share, nccl_parameters(profile).host_share,
          network.nic_share, network.pcie_share};
}

void list_collective_parameters(std::vector<Parameter>& parameters) {
  nccl_table().list(parameters);
  network_table().list(parameters);
}

}  // namespace rackcast
