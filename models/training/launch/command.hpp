#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/training/plan.hpp"

namespace rackcast {

// How to start a job and its plan under one trainer.
struct LaunchCommand {
  std::string launcher;                  // torchrun, with the nodes and ranks of the job
  std::string script;                    // what it runs
  std::vector<std::string> environment;  // "NAME=value"
  std::vector<std::string> flags;        // a flag and its value in each string
  std::vector<std::string> left_out;     // what was timed, but has no flag
};

// `chunk_layers` is the count of layers in each chunk of the pipeline, where they are not dealt as usual.
LaunchCommand megatron_launch(const TrainingJob& job, const Plan& plan, const Node& node,
                              std::span<const int> chunk_layers = {});
LaunchCommand torchtitan_launch(const TrainingJob& job, const Plan& plan, const Node& node,
                                std::span<const int> chunk_layers = {});

}  // namespace rackcast
