#pragma once

#include <fmt/core.h>

#include "models/training/blueprint.hpp"
#include "models/training/launch/command.hpp"
#include "sim/arithmetic.hpp"

// What the writers of the trainers' flags share.
namespace rackcast::training {

struct FlagList : LaunchCommand {
  void add(const char* flag, const auto& value) { flags.push_back(fmt::format("--{} {}", flag, value)); }
  void add(const char* flag) { flags.push_back(fmt::format("--{}", flag)); }
  void add_if(bool wanted, const char* flag) {
    if (wanted) add(flag);
  }
  void lacks_if(bool wanted, const char* what) {
    if (wanted) left_out.emplace_back(what);
  }
};

inline std::string torchrun_for(const TrainingJob& job, const Node& node) {
  const int nodes = divide_up(job.gpus, node.gpus);
  return fmt::format("torchrun --nnodes {} --nproc-per-node {}", nodes, divide_up(job.gpus, nodes));
}

inline PipelineLayout launched_layout(const Blueprint& blueprint, const Plan& plan, std::span<const int> chunk_layers) {
  const PipelineLayout& usual = blueprint.layout(plan);
  return chunk_layers.empty() ? usual : PipelineLayout(blueprint.stack, plan, usual.schedule, chunk_layers);
}

// Megatron-LM's flags for the model, and how its layers are dealt to the pipeline's chunks.
void add_model_flags(FlagList& list, const TrainingJob& job, const layers::LayerStack& stack,
                     const PipelineLayout& layout);

}  // namespace rackcast::training
