#pragma once

#include <vector>

#include "models/profile.hpp"
#include "topologies/network.hpp"

namespace rackcast {

// The meaning of each member stands beside its bounds in parameters.cpp.

struct NcclParameters {
  Seconds launch;
  Seconds ll128_start, simple_start, nvls_start;
  double ll128_hop = 0, simple_hop = 0, host_hop = 0;
  double ll128_network_hop = 0, simple_network_hop = 0;
  double ll_share = 0, ll128_share = 0;
  double ll_network_rate = 0;
  double host_share = 0;
  double mixed_ring_share = 0;
  double tree_share = 0, tree_buffer = 0, tree_ramp = 0;
  double direct_share = 0;
  Seconds direct_start, direct_peer;
  double collnet_share = 0;
};

struct NetworkParameters {
  Seconds latency;
  double nic_share = 0;
  double pcie_share = 0;
};

NcclParameters nccl_parameters(const Profile& profile);
NetworkParameters network_parameters(const Profile& profile, const Cluster& cluster);
LinkEfficiency link_efficiency(const Profile& profile, const Cluster& cluster);
void list_collective_parameters(std::vector<Parameter>& parameters);

}  // namespace rackcast
