#pragma once

#include <string>
#include <vector>

#include "models/training/plan.hpp"

namespace rackcast {

// How to start a job and its plan under Megatron-LM.
struct MegatronLaunch {
  std::string script;
  std::vector<std::string> environment;  // "NAME=value"
  std::vector<std::string> flags;        // a flag and its value in each string
  std::vector<std::string> left_out;     // what was timed, but has no flag
};

MegatronLaunch megatron_launch(const TrainingJob& job, const Plan& plan, const Node& node);

}  // namespace rackcast
