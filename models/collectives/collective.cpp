#include "models/collectives/collective.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "models/collectives/cliff.hpp"
#include "models/collectives/transfers.hpp"
#include "models/flows/chosen_network.hpp"
#include "sim/arithmetic.hpp"
#include "sim/error.hpp"
#include "sim/random.hpp"
#include "sim/simulation.hpp"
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

Task joined(Simulation& simulation, Task task, Transfers& transfers) {
  if (task.demand != absent) task.demand = simulation.add_demand(transfers.demands()[task.demand]);
  return task;
}

// Alone, the time of one transfer needs no events.
Seconds time_among(const Surroundings& surroundings, const Transfer& transfer, Transfers& transfers) {
  if (surroundings.quiet()) return transfer.alone;
  Simulation simulation(surroundings);
  simulation.start(joined(simulation, transfer.task, transfers), [&] { simulation.stop(); });
  simulation.run();
  return simulation.now().seconds();
}

// The job under each hash.
class HashedRuns {
 public:
  HashedRuns(const CollectiveJob& job, const Group& group, const Allocation& allocation, const Tuner& tuner,
             std::uint64_t seed)
      : job_(job), ranks_(static_cast<int>(group.size())) {
    for (const std::uint64_t hash : hash_seeds(allocation, seed, ranks_)) {
      draws_.push_back(std::make_unique<Transfers>(allocation, tuner, hash));
      communicator_ = open_for(*draws_.back(), job.operation, group, seed);
    }
  }

  CollectivePoint point(Bytes size, const Surroundings& surroundings = {}) {
    const std::vector<Draw> draws = by_time(size, surroundings);
    const Draw& typical = draws[draws.size() / 2];
    if (!largest_ || size > largest_->first) largest_ = {size, typical};
    return {size,
            typical.time,
            draws.front().time,
            draws.back().time,
            typical.transfer.algorithm,
            typical.transfer.protocol,
            size * (ranks_ > 1 ? bus_factor(job_.operation, ranks_) : 0) / typical.time};
  }

  // At the largest point so far.
  std::vector<TierLoad> tiers() const {
    if (!largest_) return {};
    const auto& [transfer, transfers, time] = largest_->second;
    if (transfer.task.demand == absent) return {};
    return tier_loads(transfers->allocation().links(), {&transfers->demands()[transfer.task.demand], 1},
                      {&transfer.task.bytes_per_flow, 1}, time);
  }

 private:
  struct Draw {
    Transfer transfer;
    Transfers* transfers;
    Seconds time;
  };

  std::vector<Draw> by_time(Bytes size, const Surroundings& surroundings) {
    std::vector<Draw> draws;
    draws.reserve(draws_.size());
    // Queues are dear to run, so rates rank the hashes, and the others lose to queues what the median one does.
    const bool median_alone = surroundings.network && !surroundings.neighbours;
    for (const auto& transfers : draws_) {
      const Transfer transfer = transfers->make(communicator_, {job_.operation, size, job_.tuning});
      const Seconds time = median_alone ? transfer.alone : time_among(surroundings, transfer, *transfers);
      draws.push_back({transfer, transfers.get(), time});
    }
    std::ranges::stable_sort(draws, {}, &Draw::time);
    if (median_alone) {
      const Draw& median = draws[draws.size() / 2];
      const double slowdown = time_among(surroundings, median.transfer, *median.transfers) / median.time;
      for (Draw& draw : draws) draw.time *= slowdown;
    }
    return draws;
  }

  const CollectiveJob& job_;
  int ranks_;
  std::vector<std::unique_ptr<Transfers>> draws_;
  CommunicatorId communicator_ = 0;
  std::optional<std::pair<Bytes, Draw>> largest_;
};

}  // namespace

CollectiveResult simulate_collective(const CollectiveJob& job, const Cluster& cluster, const Profile& profile,
                                     const SimulationOptions& options) {
  return simulate_collective(job, alone_on(cluster, profile, options.seed), profile, options);
}

CommunicatorId open_collective(Transfers& transfers, const CollectiveJob& job, std::uint64_t seed) {
  return open_for(transfers, job.operation, ranks_of(job, transfers.allocation().cluster()), seed);
}

Task add_collective(Simulation& simulation, const CollectiveJob& job, Bytes size, const Allocation& allocation,
                    const Profile& profile, std::uint64_t seed) {
  const Group group = ranks_of(job, allocation.cluster());
  const Tuner tuner(allocation.cluster(), profile);
  Transfers transfers(allocation, tuner, hash_seeds(allocation, seed, static_cast<int>(group.size())).front());
  const CommunicatorId id = open_for(transfers, job.operation, group, seed);
  return joined(simulation, transfers.make(id, {job.operation, size, job.tuning}).task, transfers);
}

CollectiveResult simulate_collective(const CollectiveJob& job, const Allocation& allocation, const Profile& profile,
                                     const SimulationOptions& options, const Surroundings& others) {
  const Surroundings surroundings = on_chosen_network(allocation, options, others);
  const Cluster& cluster = allocation.cluster();
  const Group group = ranks_of(job, cluster);
  const Tuner tuner(cluster, profile);
  HashedRuns runs(job, group, allocation, tuner, options.seed);

  CollectiveResult result{.ranks = static_cast<int>(group.size()), .nodes = allocation.node_of(group.back()) + 1};
  for (const Bytes size : job.sizes) result.points.push_back(runs.point(size, surroundings));
  if (result.ranks == 1) {
    result.warnings.emplace_back("one rank has nobody to talk to, so the times are only the launch");
    return result;
  }
  if (cluster.fabric.in_network_reduction && cluster.fabric.technology.name != "infiniband" && result.nodes > 1) {
    result.warnings.push_back(
        fmt::format("in_network_reduction is modelled on InfiniBand's SHARP: check that these {} switches can reduce",
                    cluster.fabric.technology.name));
  }
  result.tiers = runs.tiers();
  warn_of_cliff(result, job, group, allocation, tuner, options.seed);
  result.peak_bus_rate = runs.point(very_large_buffer).bus_rate;
  result.saturation_size = very_large_buffer;
  while (result.saturation_size.value > 1 &&
         runs.point(result.saturation_size / 2).bus_rate >= result.peak_bus_rate * saturated_share) {
    result.saturation_size = result.saturation_size / 2;
  }
  if (options.network == NetworkChoice::queues) {
    SimulationOptions unlogged = options;
    unlogged.pauses = nullptr;
    result.peak_bus_rate = runs.point(very_large_buffer, on_chosen_network(allocation, unlogged)).bus_rate;
  }
  return result;
}

}  // namespace rackcast
