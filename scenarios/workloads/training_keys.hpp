#pragma once

#include <optional>

#include "models/training/plan.hpp"
#include "scenarios/keys/keys.hpp"

namespace rackcast {

struct TrainingWorkload {
  TrainingJob job;
  PlanRequest plan = PlanRequest::whole_search();
  std::optional<double> tokens;  // of the whole run
};

void declare_workload(Keys& keys, TrainingWorkload& workload, const Cluster& cluster);
void declare_plan(Keys& keys, PlanRequest& plan);

}  // namespace rackcast
