#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <vector>

#include "tests/reading.hpp"
#include "topologies/allocation/traffic.hpp"
#include "topologies/fabrics/inventory.hpp"

namespace rackcast::wired {

constexpr Bytes gigabyte{1e9};

// Round figures and no framing: NICs of 50 GB/s, PCIe of 64 GB/s, and 300 GB/s of scale-up links for each GPU.
inline Cluster plain_cluster(int nodes, int gpus = 1) {
  Cluster cluster{.nodes = nodes};
  cluster.node.gpu.pcie_rate = gigabytes_per_second(64);
  cluster.node.gpus = cluster.node.nics = cluster.node.scale_up.domain = gpus;
  cluster.node.scale_up.rate = gigabytes_per_second(300);
  cluster.node.nic_rate = gigabytes_per_second(50);
  return cluster;
}

inline std::vector<int> first_gpus(int count) {
  std::vector<int> gpus(count);
  std::iota(gpus.begin(), gpus.end(), 0);
  return gpus;
}

// Milliseconds that the fullest link of each tier needs for the traffic; 0 for a tier without any.
using TierTimes = std::map<Tier, double>;

inline TierTimes times_of(const Cluster& cluster, const std::function<void(Traffic&)>& add, std::uint64_t seed = 1) {
  const Allocation allocation(cluster, {}, seed);
  Traffic traffic(allocation, seed);
  add(traffic);
  TierTimes times;
  for (const LinkLoad& load : traffic.take(1).loads) {
    double& time = times[allocation.links().tier(load.link)];
    time = std::max(time, load.seconds_per_byte * 1e3);
  }
  return times;
}

// Every GPU sends a gigabyte to the one `distance` further on.
inline TierTimes shift(const Cluster& cluster, int distance, std::uint64_t seed = 1) {
  return times_of(
      cluster,
      [&](Traffic& traffic) {
        for (int gpu = 0; gpu < cluster.gpus(); ++gpu) traffic.send(gpu, (gpu + distance) % cluster.gpus(), gigabyte);
      },
      seed);
}

// Every GPU sends a gigabyte to every other.
inline TierTimes all_to_all(const Cluster& cluster) {
  return times_of(cluster, [&](Traffic& traffic) { traffic.exchange(first_gpus(cluster.gpus()), gigabyte, gigabyte); });
}

}  // namespace rackcast::wired
