#pragma once

#include "scenarios/keys/keys.hpp"
#include "topologies/hardware/cluster.hpp"

namespace rackcast {

constexpr int most_gpus = 1 << 21;

// The keys inside a `cluster`, all but `profile`.
void declare_cluster(Keys& keys, Cluster& cluster);
// Those of them that a group has for itself: `nodes`, `gpus` and `node`. A group may be empty.
void declare_group_nodes(Keys& keys, Cluster& cluster);
// And those that groups share. `node` has the fastest NICs.
void declare_shared_hardware(Keys& keys, Cluster& cluster, const Node& node);
// A cluster's `sites`, of `nodes` in all.
void declare_sites(Keys& keys, Fabric& fabric, int nodes, int usual_first_nodes);
void declare_node(Keys& keys, Node& node);
void declare_fabric(Keys& keys, Fabric& fabric, const Node& node);

// A workload's `gpus`: all of the cluster's unless given, and never more.
void declare_job_gpus(Keys& keys, int& gpus, const Cluster& cluster);

// Each in the order of its enum.
const Names& scale_up_names();
const Names& topology_names();
const Names& routing_names();

// Throws InputError where the catalog has no such GPU.
Gpu catalog_gpu(std::string_view name);

}  // namespace rackcast
