#pragma once

#include <cstdint>
#include <optional>

#include "models/rl/job.hpp"
#include "scenarios/keys/keys.hpp"
#include "topologies/hardware/cluster.hpp"

namespace rackcast {

struct RlWorkload {
  RlJob job;
  std::optional<std::int64_t> steps;  // of the whole run
};

void declare_workload(Keys& keys, RlWorkload& workload, const Cluster& cluster);
void declare_rollout_plan(Keys& keys, RolloutPlan& plan);

}  // namespace rackcast
