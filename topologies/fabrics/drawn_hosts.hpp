#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "topologies/hardware/machine.hpp"

namespace rackcast {

// All of a graph's nodes, in order: those that its switches list, and then its `hosts`.
std::vector<CustomFabric::Hosts> hosts_of(const CustomFabric& graph);

struct NicCable {
  std::size_t cable = 0;  // among the node's
  DataRate rate;          // this NIC's share of it
};

// NIC k takes cable k, counted round where there are fewer; where that one is missing it takes the next, as NCCL sends
// through another NIC. NICs on one cable share it evenly. A cable without a rate has that of the NICs meant for it.
std::vector<NicCable> nic_cables(const CustomFabric::Hosts& hosts, const Node& node);

// The graph's notes, and what is odd in how the machine's nodes meet it.
std::vector<std::string> graph_warnings(const Machine& machine);

}  // namespace rackcast
