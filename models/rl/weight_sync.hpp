#pragma once

#include <vector>

#include "models/training/plan.hpp"
#include "topologies/hardware/tiers.hpp"

namespace rackcast {

struct RlSite;

// The trainer and the server shard the model differently. So each rank of the trainer gathers whole tensors, one after
// another, and hands them to the server on its own GPU, or broadcasts them to the server's GPUs.
struct WeightSync {
  Bytes size;          // of the whole model
  double tensors = 0;  // in its checkpoint
  Seconds gather, broadcast;
  std::vector<TierLoad> tiers;  // over both
};

// With a broadcast if the job is split.
WeightSync simulate_weight_sync(const RlSite& site, const Plan& plan);

}  // namespace rackcast
