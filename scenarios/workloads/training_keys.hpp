#pragma once

#include <optional>

#include "models/training/training.hpp"
#include "scenarios/keys/keys.hpp"

namespace rackcast {

struct TrainingWorkload {
  TrainingJob job;
  PlanRequest plan = PlanRequest::whole_search();
  std::optional<double> tokens;  // of the whole run
  JobRange range{};              // the job has the most GPUs, and the largest batch
};

void declare_workload(Keys& keys, TrainingWorkload& workload, const Cluster& cluster);
void declare_plan(Keys& keys, PlanRequest& plan);
void declare_trainer(Keys& keys, TrainingSoftware& software);

}  // namespace rackcast
