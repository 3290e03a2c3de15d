#pragma once

#include <cstdint>
#include <memory>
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

// A job apart from any hardware. The plans of a search share most of their layouts, so each is worked out once, on
// whichever thread asks first.
class Blueprint {
  struct Shared;
  std::shared_ptr<const Shared> shared_;

 public:
  // The job must outlive it.
  Blueprint(const TrainingJob& whole_job, const Profile& profile, const Node& node);
  // The job of `like`, which must outlive it too, with other GPUs, another batch or other switches.
  Blueprint(const TrainingJob& whole_job, Trainer its_trainer, const Blueprint& like);

  // By type.
  const std::vector<LayerShare>& layers(const Plan& plan) const;
  const PipelineLayout& layout(const Plan& plan) const { return layout(plan, micro_batches(plan)); }
  // Of a long step. Its chunks are those of any other.
  const PipelineLayout& long_layout(const Plan& plan) const { return layout(plan, std::int64_t{4} * plan.pipeline); }

  std::int64_t micro_batches(const Plan& plan) const { return job.global_batch / plan.data / plan.micro_batch; }

  const TrainingJob& job;
  const Trainer trainer;
  const layers::LayerStack& stack;

 private:
  const PipelineLayout& layout(const Plan& plan, std::int64_t count) const;
};

// Whether matrices of that role get LoRA's adapters.
bool is_adapted(const TrainingJob& job, layers::Role role);

}  // namespace rackcast::training
