#include "models/neighbours/shared_collective.hpp"

#include <algorithm>
#include <memory>

#include "models/collectives/transfers.hpp"
#include "models/flows/chosen_network.hpp"
#include "models/neighbours/shared_runs.hpp"
#include "sim/median.hpp"
#include "topologies/routing/tier_loads.hpp"

namespace rackcast {
namespace {

// The job's sizes under one hash.
struct HashedCalls {
  std::unique_ptr<Transfers> transfers;
  std::vector<Transfer> calls;
  std::vector<Seconds> times;
};

std::vector<HashedCalls> calls_by_hash(const CollectiveJob& job, const Allocation& allocation, const Tuner& tuner,
                                       std::uint64_t seed) {
  const int nodes = job.gpus > 0 ? allocation.node_of(job.gpus - 1) + 1 : allocation.cluster().nodes;
  const int ranks = nodes * (job.ranks_per_node > 0 ? job.ranks_per_node : allocation.cluster().node.gpus);
  std::vector<HashedCalls> draws;
  for (const std::uint64_t hash : hash_seeds(allocation, seed, ranks)) {
    HashedCalls& draw = draws.emplace_back(HashedCalls{std::make_unique<Transfers>(allocation, tuner, hash)});
    const CommunicatorId id = open_collective(*draw.transfers, job, seed);
    for (const Bytes size : job.sizes) {
      draw.calls.push_back(draw.transfers->make(id, {job.operation, size, job.tuning}));
      draw.times.push_back(draw.calls.back().alone);
    }
  }
  return draws;
}

void time_among(HashedCalls& draw, const Neighbourhood& around, const Surroundings& network) {
  SharedRuns runs(&around, draw.transfers->demands(), network);
  for (std::size_t index = 0; index < draw.calls.size(); ++index) {
    const Task& task = draw.calls[index].task;
    if (task.demand != absent) draw.times[index] = runs.mean_time(task, moments_of_a_transfer(network));
  }
}

std::vector<TierLoad> shared_tiers(const HashedCalls& draw, std::size_t index, const Neighbourhood& around) {
  const Task& task = draw.calls[index].task;
  if (task.demand == absent) return {};
  const std::span<const Demand> demand(&draw.transfers->demands()[task.demand], 1);
  const std::span<const Bytes> moved(&task.bytes_per_flow, 1);
  std::vector<TierLoad> tiers = tier_loads(around.nodes()->links(), demand, moved, draw.times[index]);
  around.add_loads(tiers, demand, moved);
  return tiers;
}

}  // namespace

CollectiveResult simulate_shared_collective(const CollectiveJob& job, const Profile& profile,
                                            const SimulationOptions& options) {
  const Neighbourhood& around = *options.neighbours;
  const Allocation& allocation = *around.nodes();
  const Tuner tuner(allocation.cluster(), profile);
  std::vector<HashedCalls> draws = calls_by_hash(job, allocation, tuner, options.seed);
  const auto meets = [&](const HashedCalls& draw) { return neighbours_met(options, draw.transfers->demands()); };
  if (std::ranges::none_of(draws, meets)) return simulate_collective(job, allocation, profile, options);

  CollectiveResult result = simulate_collective(job, allocation, profile, {.seed = options.seed});
  const Surroundings network = on_chosen_network(allocation, options);
  for (HashedCalls& draw : draws) time_among(draw, around, network);
  const auto largest = static_cast<std::size_t>(std::ranges::max_element(job.sizes) - job.sizes.begin());
  for (std::size_t index = 0; index < job.sizes.size(); ++index) {
    std::ranges::stable_sort(draws, {}, [&](const HashedCalls& draw) { return draw.times[index]; });
    const HashedCalls& typical = draws[draws.size() / 2];
    CollectivePoint& point = result.points[index];
    point.bus_rate *= point.time / typical.times[index];
    point.time = typical.times[index];
    point.fastest = draws.front().times[index];
    point.slowest = draws.back().times[index];
    if (index == largest) result.tiers = shared_tiers(typical, index, around);
  }
  return result;
}

Rhythm collective_rhythm(const CollectiveJob& job, const Allocation& allocation, const Profile& profile,
                         std::uint64_t seed) {
  const Tuner tuner(allocation.cluster(), profile);
  const HashedCalls typical = middle_of(calls_by_hash(job, allocation, tuner, seed),
                                        [](const HashedCalls& draw) { return std::ranges::max(draw.times); });
  std::vector<std::vector<Burst>> bursts(typical.transfers->demands().size());
  Seconds now;
  for (const Transfer& call : typical.calls) {
    const Task& task = call.task;
    if (task.demand != absent) {
      bursts[task.demand].push_back({now + task.fixed.seconds(), now + call.alone, task.bytes_per_flow});
    }
    now += call.alone;
  }
  return rhythm_of(allocation.links(), typical.transfers->demands(), std::move(bursts), now);
}

}  // namespace rackcast
