#pragma once

#include <string>

#include "sim/quantity.hpp"
#include "topologies/hardware/cluster.hpp"

namespace rackcast {

// Where samples and checkpoints live. A figure of zero is sized to the cluster: see `sized_storage`.
struct Storage {
  std::string name = "parallel-fs";
  bool shared = true;  // one system for the cluster; otherwise one in each node
  DataRate read_rate, write_rate;
  double iops = 0;
  Bytes capacity;
  DataRate client_rate = gigabytes_per_second(40);  // the most that one node moves to or from a shared system
};

Storage sized_storage(Storage storage, const Cluster& cluster);

// What `nodes` nodes get together from sized storage.
struct StorageRates {
  DataRate read, write;
  double iops = 0;
};

StorageRates storage_rates(const Storage& storage, int nodes);

// Whole nodes that a job on `gpus` GPUs occupies.
int nodes_used(const Cluster& cluster, int gpus);

// Between hosts and `gpus` GPUs, each on its own PCIe link; nothing for a processor without one.
Seconds host_copy_time(Bytes size, const Cluster& cluster, int gpus);

// Moving a job's state, shared evenly among its GPUs.
struct CheckpointPath {
  Seconds copy;  // between GPUs and hosts, over PCIe
  Seconds write, read;
};

CheckpointPath checkpoint_path(Bytes state, const Storage& storage, const Cluster& cluster, int gpus);

}  // namespace rackcast
