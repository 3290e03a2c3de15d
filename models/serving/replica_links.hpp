#pragma once

#include <array>
#include <optional>
#include <vector>

#include "models/collectives/transfers.hpp"
#include "models/serving/deployment.hpp"

namespace rackcast {

// What the replicas send, timed on the cluster's links. Replicas take the job's GPUs in order, prefill replicas first;
// a collective is timed with every replica making it at once.
class ReplicaLinks {
 public:
  enum Use { reduce, gather, exchange, stage_send, cache_send, use_count };
  using Moved = std::array<Bytes, use_count>;  // the buffers of a mean replica's calls, summed

  ReplicaLinks(const ServingPlan& plan, bool one_rank_holds_cache, const Network& network, const Tuner& tuner,
               Seconds reduce_latency, std::uint64_t hash_seed);

  // Of one call. Zero where the plan makes none.
  Seconds time(Use use, Bytes size);
  // One request's cache, `size` from each GPU that holds it, while `senders` of the prefill replicas (0 to 1) send.
  Seconds cache_time(Bytes size, double senders) const;
  std::vector<TierLoad> tiers(const Moved& moved, Seconds duration);

 private:
  struct Line {
    Seconds latency, per_byte;
  };

  void open_cache_sends(const ServingPlan& plan, bool one_rank);
  Line line_of(CommunicatorId id, const Call& call);

  Transfers transfers_;
  std::array<std::optional<CommunicatorId>, use_count> communicators_;
  std::optional<Line> own_reduce_;
  Line cache_alone_, cache_together_;
};

}  // namespace rackcast
