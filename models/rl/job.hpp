#pragma once

#include <optional>
#include <string>

#include "models/training/plan.hpp"

namespace rackcast {

// One copy of the model that writes responses. A count of 0 is left to the search.
struct RolloutPlan {
  int tensor = 0;
  int pipeline = 0;
  int expert = 0;
  int replicas = 0;  // here 0 is as many as fit
  bool data_parallel_attention = false;

  int replica_gpus() const { return tensor * pipeline; }
  bool open() const { return tensor == 0 || pipeline == 0 || expert == 0; }
};

// The side of the job that writes the responses.
struct RolloutSide {
  static constexpr int searched = -1;

  std::string server = "vllm";
  std::optional<double> memory_utilization;
  std::optional<int> max_batch;
  Precision precision = Precision::bf16;
  RolloutPlan plan;
  int gpus = 0;       // of its own, or `searched`; 0 shares all of the job's with the trainer
  int staleness = 0;  // steps by which it may run ahead of the trainer, or `searched`

  bool split() const { return gpus != 0; }
};

// Each step samples responses from the model, scores them, and trains the model on them, as GRPO does.
struct RlJob {
  Transformer model;
  Precision precision = Precision::bf16;
  TrainingSoftware software;
  ExpertRouting expert_routing = ExpertRouting::learned;
  PlanRequest plan = PlanRequest::whole_search();
  int gpus = 0;         // of both sides
  int responses = 0;    // in a step
  int train_batch = 0;  // responses in an optimizer step
  int prompt_tokens = 0;
  int response_tokens = 0;             // the mean
  int max_tokens = 0;                  // of a prompt and its response together
  double response_spread = 0.8;        // the standard deviation of the logarithm of a length, before the cap
  bool reference = true;               // whether a frozen copy of the model gives log-probabilities too
  std::optional<Seconds> reward_time;  // of a step, in place of the fitted time for each response
  RolloutSide rollout;

  double step_tokens() const { return 1.0 * responses * response_tokens; }
  bool needs_search() const {
    return plan.needs_search() || rollout.plan.open() || rollout.gpus == RolloutSide::searched ||
           rollout.staleness == RolloutSide::searched;
  }
};

}  // namespace rackcast
