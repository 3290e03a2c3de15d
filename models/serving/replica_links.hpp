#pragma once

#include <array>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "models/collectives/transfers.hpp"
#include "models/neighbours/rhythm.hpp"
#include "models/serving/deployment.hpp"

namespace rackcast {

// What the replicas send, timed on the cluster's links. Replicas take the job's GPUs in order, prefill replicas first;
// a collective is timed with every replica making it at once.
class ReplicaLinks {
 public:
  enum Use { reduce, gather, exchange, stage_send, cache_send, use_count };
  using Moved = std::array<Bytes, use_count>;  // the buffers of a mean replica's calls, summed

  ReplicaLinks(const ServingPlan& plan, bool one_rank_holds_cache, const Allocation& allocation, const Tuner& tuner,
               Seconds reduce_latency, std::uint64_t hash_seed);

  // From here on, `time` is the mean of calls made at any moment among these, which must outlive it.
  void share_with(const Neighbourhood& around);

  // Of one call. Zero where the plan makes none.
  Seconds time(Use use, Bytes size);
  // One request's cache, `size` from each GPU that holds it, while `senders` of the prefill replicas (0 to 1) send.
  Seconds cache_time(Bytes size, double senders) const;
  // The same as a transfer between two replicas, whose demand is this object's.
  Task cache_task(int sender, int receiver, Bytes size);
  const Demand& demand(DemandId id) { return transfers_.demands()[id]; }
  std::vector<TierLoad> tiers(const Moved& moved, Seconds duration);
  // The calls of an `iteration` as one burst, and a cache for each of `caches` that a prefill replica sends.
  Rhythm rhythm(const Moved& moved, Seconds duration, Seconds iteration, double caches);

 private:
  struct Line {
    Seconds latency, per_byte;
  };

  void add_cache_sends(std::vector<Send>& sends, int sender, int receiver) const;
  void open_cache_sends(const ServingPlan& plan);
  Line line_of(CommunicatorId id, const Call& call);
  // What `moved` comes to for one use, as one transfer; its demand is absent where that is nothing.
  Task total_of(int use, const Moved& moved);
  Seconds time_among_neighbours(const Transfer& transfer);

  Transfers transfers_;
  int replica_gpus_;
  int cache_stride_;  // between the GPUs of a replica that hold one request's cache
  std::array<std::optional<CommunicatorId>, use_count> communicators_;
  std::optional<Line> own_reduce_;
  Line cache_alone_, cache_together_;
  std::map<std::pair<int, int>, Task> bulk_cache_tasks_;  // by sender and receiver
  const Neighbourhood* around_ = nullptr;
  std::map<DemandId, double> stretches_;  // of a call's time on the links, among neighbours
};

}  // namespace rackcast
