#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "models/profile.hpp"
#include "topologies/allocation/allocation.hpp"

namespace rackcast {

// The meaning of each member stands beside its bounds in parameters.cpp.

struct NcclParameters {
  Seconds launch;
  Seconds ll128_start, simple_start, direct_start;
  double nvls_start = 0;
  double simple_hop = 0, host_hop = 0;
  double simple_network_hop = 0;
  Seconds ll_step;
  double ll128_step = 0, step_sharpness = 0;
  double ll128_share = 0, ll_network_rate = 0;
  double host_share = 0, mixed_ring_share = 0, tree_share = 0, direct_share = 0, collnet_share = 0;
  double last_step = 0;
  double slice = 0, tree_slice = 0, tree_buffer = 0, nvls_round = 0;
  Seconds direct_peer;
};

struct NetworkParameters {
  Seconds latency;
  Seconds step;
  double nic_share = 0;
  double pcie_share = 0;
  double copy_rate = 0;  // in GB/s; 0 where the NIC reads the GPU's memory itself. `nic_share` takes it into account
};

bool uses_verbs(const Technology& technology);
NcclParameters nccl_parameters(const Profile& profile);
NetworkParameters network_parameters(const Profile& profile, const Cluster& cluster);
LinkEfficiency link_efficiency(const Profile& profile, const Cluster& cluster);
// The machine, with each group's efficiencies taken from the profile.
std::shared_ptr<const Hardware> build_hardware(Machine machine, const Profile& profile);
// A job alone on all of the cluster.
Allocation alone_on(const Cluster& cluster, const Profile& profile, std::uint64_t seed);
void list_collective_parameters(std::vector<Parameter>& parameters);

}  // namespace rackcast
