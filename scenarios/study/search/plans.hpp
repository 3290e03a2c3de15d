#pragma once

#include <string>
#include <vector>

#include "models/training/launch/command.hpp"
#include "scenarios/study/result.hpp"

namespace rackcast {

struct PlanRanking {
  std::vector<Result> results;       // best first; never empty
  std::vector<std::string> reasons;  // a sentence for each: why it loses to the first, whose own is empty
  int candidates = 0, fitting = 0, simulated = 0;
  // Of a training job's winner. The second is empty unless its trainer is `pytorch`.
  LaunchCommand megatron{}, torchtitan{};
};

// The best `keep` plans of a workload that has plans. Where the plan has some "auto" keys the others hold; a plan
// with none is set aside and searched whole.
PlanRanking rank_plans(const Scenario& scenario, int keep = 5, const EvaluateOptions& options = {});

}  // namespace rackcast
