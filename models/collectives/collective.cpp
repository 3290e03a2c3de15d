#include "models/collectives/collective.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "models/collectives/transfers.hpp"
#include "sim/arithmetic.hpp"
#include "sim/error.hpp"
#include "sim/random.hpp"
#include "topologies/routing/tier_loads.hpp"

namespace rackcast {
namespace {

constexpr double saturated_share = 0.9;
constexpr Bytes very_large_buffer = gibibytes(1024);

Group ranks_of(const CollectiveJob& job, const Cluster& cluster) {
  const int node_gpus = cluster.node.gpus;
  const int gpus = job.gpus > 0 ? job.gpus : cluster.gpus();
  const int per_node = job.ranks_per_node > 0 ? job.ranks_per_node : node_gpus;
  if (per_node > node_gpus) {
    refuse("workload.ranks_per_node", std::to_string(per_node), fmt::format("a node has {} GPUs", node_gpus),
           fmt::format("use at most {}", node_gpus));
  }
  Group group;
  for (int gpu = 0; gpu < std::min(gpus, cluster.gpus()); ++gpu) {
    if (gpu % node_gpus < per_node) group.push_back(gpu);
  }
  return group;
}

CommunicatorId open_for(Transfers& transfers, Operation operation, const Group& group, std::uint64_t seed) {
  if (operation != Operation::send_recv && operation != Operation::permutation) return transfers.open({group});
  // One cycle through the ranks, in their order or in a random one, so that none sends to itself.
  Group order = group;
  if (operation == Operation::permutation) Random(mix(seed, 0x9e7)).shuffle(order);
  std::vector<Send> sends;
  sends.reserve(order.size());
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    sends.emplace_back(order[rank], order[(rank + 1) % order.size()]);
  }
  // A permutation tests the fabric, and PXN would pile several of a node's flows onto one NIC before they reach it.
  return transfers.open_sends(std::move(sends),
                              operation == Operation::permutation ? Relay::where_needed : Relay::usual);
}

// The job under each hash. A collective runs alone, so the time of its one transfer needs no events.
class HashedRuns {
 public:
  HashedRuns(const CollectiveJob& job, const Group& group, const Network& network, const Tuner& tuner,
             std::uint64_t seed)
      : job_(job), ranks_(static_cast<int>(group.size())) {
    for (const std::uint64_t hash : hash_seeds(network, seed, ranks_)) {
      draws_.push_back(std::make_unique<Transfers>(network, tuner, hash));
      communicator_ = open_for(*draws_.back(), job.operation, group, seed);
    }
  }

  CollectivePoint point(Bytes size) {
    const std::vector<Draw> draws = by_time(size);
    const Transfer& typical = draws[draws.size() / 2].transfer;
    return {size,
            typical.alone,
            draws.front().transfer.alone,
            draws.back().transfer.alone,
            typical.algorithm,
            typical.protocol,
            size * (ranks_ > 1 ? bus_factor(job_.operation, ranks_) : 0) / typical.alone};
  }

  std::vector<TierLoad> tiers(Bytes size) {
    const std::vector<Draw> draws = by_time(size);
    const auto& [transfer, transfers] = draws[draws.size() / 2];
    if (transfer.task.demand == absent) return {};
    return tier_loads(transfers->network().links(), {&transfers->demands()[transfer.task.demand], 1},
                      {&transfer.task.bytes_per_flow, 1}, transfer.alone);
  }

 private:
  struct Draw {
    Transfer transfer;
    Transfers* transfers;
  };

  std::vector<Draw> by_time(Bytes size) {
    std::vector<Draw> draws;
    draws.reserve(draws_.size());
    for (const auto& transfers : draws_) {
      draws.push_back({transfers->make(communicator_, {job_.operation, size, job_.tuning}), transfers.get()});
    }
    std::ranges::stable_sort(draws, {}, [](const Draw& draw) { return draw.transfer.alone; });
    return draws;
  }

  const CollectiveJob& job_;
  int ranks_;
  std::vector<std::unique_ptr<Transfers>> draws_;
  CommunicatorId communicator_ = 0;
};

}  // namespace

CollectiveResult simulate_collective(const CollectiveJob& job, const Cluster& cluster, const Profile& profile,
                                     const SimulationOptions& options) {
  const Group group = ranks_of(job, cluster);
  const Network network(cluster, link_efficiency(profile, cluster), options.seed);
  const Tuner tuner(cluster, profile);
  HashedRuns runs(job, group, network, tuner, options.seed);

  CollectiveResult result{.ranks = static_cast<int>(group.size()), .nodes = network.node_of(group.back()) + 1};
  for (const Bytes size : job.sizes) result.points.push_back(runs.point(size));
  if (result.ranks == 1) {
    result.warnings.emplace_back("one rank has nobody to talk to, so the times are only the launch");
    return result;
  }
  if (cluster.fabric.in_network_reduction && cluster.fabric.technology.name != "infiniband" && result.nodes > 1) {
    result.warnings.push_back(
        fmt::format("in_network_reduction is modelled on InfiniBand's SHARP: check that these {} switches can reduce",
                    cluster.fabric.technology.name));
  }
  if (!job.sizes.empty()) result.tiers = runs.tiers(*std::ranges::max_element(job.sizes));
  result.peak_bus_rate = runs.point(very_large_buffer).bus_rate;
  result.saturation_size = very_large_buffer;
  while (result.saturation_size.value > 1 &&
         runs.point(result.saturation_size / 2).bus_rate >= result.peak_bus_rate * saturated_share) {
    result.saturation_size = result.saturation_size / 2;
  }
  return result;
}

}  // namespace rackcast
