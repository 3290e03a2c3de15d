#pragma once

#include <string_view>
#include <vector>

#include "models/rl/job.hpp"
#include "topologies/hardware/tiers.hpp"

// All that reinforcement learning asks of the serving model.
namespace rackcast {

struct RlSite;

// The fullest GPU.
struct RolloutMemory {
  Bytes weights, activations, cache;  // at their peak
  bool fits = false;

  Bytes peak() const { return weights + activations + cache; }
};

// The replica that ends last: it has an even share of the responses, and the longest of them all.
struct RolloutRun {
  RolloutPlan plan;  // complete
  int steps = 1;     // whose responses it writes side by side
  Seconds time;
  double iterations = 0;
  int responses = 0;
  int longest = 0;  // in tokens
  double mean_batch = 0;
  double preemptions = 0;
  double busy_share = 0;
  RolloutMemory memory;
  std::vector<TierLoad> tiers;
};

std::vector<std::string_view> rollout_servers();

// `steps` steps' responses on `gpus`, under a plan that is not open. Throws InputError where that cannot run.
RolloutRun simulate_rollout(const RlSite& site, RolloutPlan plan, int gpus, int steps);

// The same under each plan that the job's allows. Those of an open plan all fit in memory; there may be none.
std::vector<RolloutRun> simulate_rollouts(const RlSite& site, int gpus, int steps);

}  // namespace rackcast
