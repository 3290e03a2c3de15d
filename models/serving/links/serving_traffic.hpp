#pragma once

#include <map>
#include <span>
#include <vector>

#include "models/collectives/transfers.hpp"
#include "models/neighbours/rhythm.hpp"
#include "topologies/hardware/tiers.hpp"

namespace rackcast {

class Neighbourhood;

// A transfer whose time is a straight line in its size.
struct TransferLine {
  Seconds latency, per_byte;
};

// All that a deployment sends, routed on the cluster's links.
class ServingTraffic {
 public:
  // Large enough that a call's latency no longer matters.
  static constexpr Bytes bulk{256.0 * 1024 * 1024};
  // All the calls of one kind in a run, as one transfer, which came in bursts of that period.
  struct Total {
    Task task;
    Seconds period;
  };

  // With `around`, which must outlive it, a time is the mean of calls made at any moment among those neighbours.
  ServingTraffic(const Allocation& allocation, const Tuner& tuner, std::uint64_t hash_seed, const Neighbourhood* around)
      : transfers_(allocation, tuner, hash_seed), around_(around) {}

  Transfers& transfers() { return transfers_; }
  const Demand& demand(DemandId id) { return transfers_.demands()[id]; }

  Seconds time(CommunicatorId id, const Call& call);
  // Through a bulk call. Neighbours slow it only where `among_neighbours`.
  TransferLine line(CommunicatorId id, Call call, bool among_neighbours = false);
  Task scaled_task(CommunicatorId id, const Call& call);

  std::vector<TierLoad> tiers(std::span<const Total> totals, Seconds duration);
  Rhythm rhythm(std::span<const Total> totals, Seconds duration);

 private:
  Seconds time_among_neighbours(const Transfer& transfer);

  Transfers transfers_;
  const Neighbourhood* around_;
  std::map<DemandId, double> stretches_;  // of a call's time on the links, among neighbours
};

}  // namespace rackcast
