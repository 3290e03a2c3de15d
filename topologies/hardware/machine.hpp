#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "topologies/hardware/cluster.hpp"

namespace rackcast {

// What software gets out of a node's links, as shares of their line rates.
struct LinkEfficiency {
  double scale_up = 1;
  double host = 1;      // of PCIe, from GPU to GPU
  double nic = 1;       // of the payload rate
  double nic_pcie = 1;  // of PCIe, between a GPU and its NICs
};

// Nodes of one kind.
struct NodeGroup {
  std::string name;
  int nodes = 1;
  Node node;
  LinkEfficiency efficiency;
};

// All that stands in a machine room, whoever uses it. Nodes are numbered through the groups, in order.
struct Machine {
  std::vector<NodeGroup> groups;
  Fabric fabric;
  Stragglers stragglers;
  int slow_link_node = 0;  // whose first NIC runs at `stragglers.slow_link_speed`
  std::uint64_t seed = 1;  // draws `fabric.failed_links`

  // The uniform cluster whose fabric this one has: every node's place has ports for the most NICs that any node has,
  // and cables between switches have the fastest NICs' rate. Throws InputError where the groups cannot share it.
  Cluster cabled_as() const;
};

Machine machine_of(const Cluster& cluster, const LinkEfficiency& efficiency = {}, std::uint64_t seed = 1);

}  // namespace rackcast
