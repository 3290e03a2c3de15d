#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "sim/quantity.hpp"

namespace rackcast {

// A processor as its datasheet gives it. A CPU socket is described the same way.
struct Gpu {
  std::string name;
  // The home of its fitted parameters: volta, ampere, ada, hopper, blackwell, cdna3, cdna4 or cpu.
  std::string architecture;
  // Dense matrix rates; zero where the format is not supported.
  FlopRate fp32, tf32, bf16, fp16, fp8, fp4;
  int multiprocessors = 0;
  Bytes memory;  // what a program can allocate
  DataRate memory_rate;
  Watts power;        // the cap in force
  Watts rated_power;  // the cap at which the rates above hold
  DataRate pcie_rate;
  // The cap at which it sustains its architecture's usual share of those rates; 0 for `rated_power`. Parts of one chip
  // that differ in power often share a datasheet.
  Watts sustaining_power;
  double exponential_speed = 1;  // in softmax, of its architecture's first GPU's
  DataRate host_link_rate;       // to its host's memory; 0 for `pcie_rate`
  FlopRate fp64, fp64_matrix;    // without matrix units, and with them; zero where not known
  Bytes host_memory;             // its share of its host's; 0 where not known

  void scale_arithmetic(double factor) {
    for (FlopRate* rate : {&fp32, &tf32, &bf16, &fp16, &fp8, &fp4, &fp64, &fp64_matrix}) *rate *= factor;
  }

  friend bool operator==(const Gpu&, const Gpu&) = default;
};

enum class ScaleUpKind { nvswitch, mesh, cube_mesh, pairs, pcie };

struct ScaleUp {
  ScaleUpKind kind = ScaleUpKind::nvswitch;
  int domain = 8;  // GPUs that share it; a divisor of a node's, or a whole number of nodes
  DataRate rate;   // of one GPU, over all its links
  bool in_switch_reduction = false;

  friend bool operator==(const ScaleUp&, const ScaleUp&) = default;
};

// The way from a GPU's own PCIe link to the rest of its node. GPUs and NICs are dealt to switches and sockets in order.
struct PcieTree {
  int gpus_per_switch = 1;  // 1: each GPU plugs straight into its socket
  int sockets = 1;
  DataRate uplink_rate;  // from one switch to its socket
  DataRate socket_rate;  // from one socket to the others

  friend bool operator==(const PcieTree&, const PcieTree&) = default;
};

struct Node {
  Gpu gpu;
  int gpus = 8;
  ScaleUp scale_up;
  int nics = 0;
  DataRate nic_rate;
  PcieTree pcie;

  // The GPUs that reach each other without the fabric.
  int local_gpus() const { return std::max(gpus, scale_up.domain); }

  friend bool operator==(const Node&, const Node&) = default;
};

struct Technology {
  std::string name;  // in the catalog's technologies; it decides the home of its fitted parameters
  Seconds switch_latency;
  Seconds cable_latency;
  double payload_share = 1;  // of the line rate, after framing
};

enum class Topology { fat_tree, rail_only, dragonfly, dragonfly_plus, custom };
enum class Routing { adaptive, ecmp, fixed, spray };  // `fixed` is a scenario's "static"
// `pause` stops a whole link when the switch at its end is full (InfiniBand's credits, PFC); `per_flow` slows senders.
enum class FlowControl { pause, per_flow };

// Cables between switches, drawn from the seed.
struct FailedLinks {
  int count = 0;
  double speed = 0;  // as a share of their rate; 0 is dead
};

// Switches and cables as the user drew them. Every NIC of a node plugs into the switch that lists the node, unless the
// node is one of `hosts`.
struct CustomFabric {
  struct Switch {
    std::string name;
    int nodes = 0;  // the cluster's nodes are dealt to the switches in order
    int ports = 0;  // where it is known to be one switch; 0 where it may stand for several
  };
  struct Link {
    std::string from, to;
    int cables = 0;  // 0: as many as `oversubscription` asks of the switch below, shared among its uplinks
    DataRate rate;   // 0: the NICs' rate
  };
  struct NodeCable {
    std::string to;  // a switch; empty where the cable is missing
    DataRate rate;   // 0: that of the NICs on it

    friend bool operator==(const NodeCable&, const NodeCable&) = default;
  };
  // Nodes that are cabled alike. They follow those of the switches.
  struct Hosts {
    int nodes = 1;
    std::vector<NodeCable> cables;
  };
  std::vector<Switch> switches;
  std::vector<Link> links;
  std::vector<Hosts> hosts;
  std::vector<std::string> notes;  // what the reader of its file found
};

// Two halls or cities. Each has a fabric of its own, and one link joins their top switches.
struct Sites {
  int first_nodes = 0;  // the cluster's first nodes stand in one site, and the rest in the other
  Seconds latency;      // one way
  DataRate rate;        // in each direction
  // In flight from one NIC to another. NCCL sends only into buffers that the receiver has cleared: two of 4 MiB.
  Bytes window = mebibytes(8);
  std::optional<double> usd;  // for the equipment at both ends
  std::optional<double> usd_per_month;
};

struct Fabric {
  Technology technology;
  Topology topology = Topology::fat_tree;
  CustomFabric custom;
  std::vector<double> oversubscription{1};  // by tier from the leaves up; tiers not listed are 1
  bool rail_optimized = true;
  int switch_ports = 64;
  int nics_per_leaf = 0;  // 0: half the ports (a quarter on a dragonfly)
  int pod_nodes = 0;      // nodes of a pod, or of a dragonfly's group; 0: derived
  int planes = 1;         // separate fat trees, which share out each node's NICs
  Routing routing = Routing::adaptive;
  int queue_pairs = 1;
  bool in_network_reduction = false;
  double tenant_load = 0;  // the share of every switch-to-switch link that other tenants take
  FlowControl flow_control = FlowControl::pause;
  Bytes pause_threshold{512e3};  // that an ingress port holds before it pauses
  FailedLinks failed_links;
  Seconds link_mtbf;  // of one cable between switches, with its optics; 0: they never fail
  Seconds link_repair_time;
  std::optional<Sites> sites;
};

// Departures from a healthy cluster. Speeds are shares of the normal one.
struct Stragglers {
  double speed_spread = 0;     // standard deviation of the GPUs' speeds, drawn from the seed
  double slow_gpu_speed = 1;   // of one GPU
  double slow_link_speed = 1;  // of one NIC's link
  double clock_speed = 1;      // of every GPU, once it has sagged
};

enum class Placement { packed, scattered };

struct Cluster {
  int nodes = 1;
  Node node;
  Fabric fabric;
  Placement placement = Placement::packed;
  Stragglers stragglers;

  int gpus() const { return nodes * node.gpus; }
  bool has_fabric() const { return nodes > 1 && node.nics > 0; }
  bool has_sites() const { return has_fabric() && fabric.sites && fabric.sites->first_nodes < nodes; }
};

}  // namespace rackcast
