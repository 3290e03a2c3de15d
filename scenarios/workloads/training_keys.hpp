#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/training/training.hpp"
#include "scenarios/keys/keys.hpp"

namespace rackcast {

struct TrainingWorkload {
  TrainingJob job;
  PlanRequest plan = PlanRequest::whole_search();
  std::optional<double> tokens;  // of the whole run
  JobRange range{};              // the job has the most GPUs, and the largest batch
  // Of a job that spans kinds of node; empty where they are to be chosen.
  std::vector<std::string> stage_groups{};
  std::vector<int> stage_layers{};
};

void declare_workload(Keys& keys, TrainingWorkload& workload, const Cluster& cluster);
void declare_plan(Keys& keys, PlanRequest& plan);
void declare_trainer(Keys& keys, TrainingSoftware& software);

}  // namespace rackcast
