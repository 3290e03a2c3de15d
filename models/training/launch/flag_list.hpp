#pragma once

#include <fmt/core.h>

#include "models/training/launch/megatron.hpp"
#include "models/training/schedule/chunks.hpp"

// What the two halves of `megatron_launch` share.
namespace rackcast::training {

struct FlagList : MegatronLaunch {
  void add(const char* flag, const auto& value) { flags.push_back(fmt::format("--{} {}", flag, value)); }
  void add(const char* flag) { flags.push_back(fmt::format("--{}", flag)); }
  void add_if(bool wanted, const char* flag) {
    if (wanted) add(flag);
  }
  void lacks_if(bool wanted, const char* what) {
    if (wanted) left_out.emplace_back(what);
  }
};

// The model, and how its layers are dealt to the pipeline's chunks.
void add_model_flags(FlagList& list, const TrainingJob& job, const layers::LayerStack& stack,
                     const PipelineLayout& layout);

}  // namespace rackcast::training
