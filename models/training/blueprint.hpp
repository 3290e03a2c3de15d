#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "models/training/schedule/chunks.hpp"
#include "models/training/trainer.hpp"

namespace rackcast::training {

using layers::Weights;

// One rank's part of a type of layer.
struct LayerShare {
  layers::LayerSteps steps;
  Weights held, trained;
  Weights quantized;  // of those held, the ones that QLoRA stores in 4 bits
};

// A job apart from any hardware. The plans of a search share most of their layouts, so each is worked out once.
class Blueprint {
 public:
  // The job must outlive it.
  Blueprint(const TrainingJob& whole_job, const Profile& profile, const Node& node);

  // By type.
  const std::vector<LayerShare>& layers(const Plan& plan) const;
  const PipelineLayout& layout(const Plan& plan) const;

  std::int64_t micro_batches(const Plan& plan) const { return job.global_batch / plan.data / plan.micro_batch; }

  const TrainingJob& job;
  const Trainer trainer;
  const layers::LayerStack stack;

 private:
  std::vector<double> adapters_;  // LoRA's parameters, by type
  mutable std::mutex mutex_;
  mutable std::map<layers::Split, std::vector<LayerShare>> layers_;
  mutable std::map<std::array<std::int64_t, 6>, PipelineLayout> layouts_;
};

// Whether matrices of that role get LoRA's adapters.
bool is_adapted(const TrainingJob& job, layers::Role role);

}  // namespace rackcast::training
