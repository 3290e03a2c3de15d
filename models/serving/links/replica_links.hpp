#pragma once

#include <array>
#include <optional>
#include <vector>

#include "models/serving/deployment.hpp"
#include "models/serving/links/serving_traffic.hpp"
#include "models/serving/server.hpp"

namespace rackcast {

// What the replicas of one pool send inside an iteration. A collective is timed with every replica making it at once.
class ReplicaLinks {
 public:
  enum Use { reduce, gather, exchange, stage_send, use_count };
  using Moved = std::array<Bytes, use_count>;  // the buffers of a mean replica's calls, summed

  // `firsts` holds each replica's first GPU.
  ReplicaLinks(const Deployment& deployment, const std::vector<int>& firsts, ServingTraffic& traffic,
               const ServerParameters& server);

  // Of one call. Zero where the plan makes none.
  Seconds time(Use use, Bytes size);
  // Taking `size` of each attention rank's tokens to their experts, or bringing it back.
  Seconds dispatch_time(Bytes size);
  // The buffers of that, added to `moved`.
  void add_dispatch(Moved& moved, Bytes size) const;
  void add_totals(std::vector<ServingTraffic::Total>& totals, const Moved& moved, Seconds iteration);

 private:
  Call call_of(Use use, Bytes size) const;
  void open_dispatch(const Deployment& deployment, double domains);

  ServingTraffic& traffic_;
  Seconds dispatch_latency_;
  double dispatch_share_;
  std::array<std::optional<CommunicatorId>, use_count> communicators_;
  std::optional<TransferLine> own_reduce_;

  int gathered_ranks_ = 0;   // where every GPU holds a slice of the experts, and so needs every rank's tokens
  double rank_copies_ = 0;   // ranks that a token visits
  double remote_share_ = 1;  // of those copies, what crosses the fabric when it is sent once to each domain
  Seconds direct_per_byte_;  // of the low-latency kernels, which forward nothing
};

}  // namespace rackcast
