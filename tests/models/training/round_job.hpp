#pragma once

#include "models/training/memory/memory.hpp"
#include "models/training/step/step_model.hpp"
#include "tests/models/round_machine.hpp"

namespace rackcast::by_hand {

// A layer has 12 x 1024² weights in its matrices and 2 x 1024 in its norms. Each of the two tables has 1024².
inline TrainingJob round_job(int gpus) {
  return {.model = {.layers = 8,
                    .hidden = 1024,
                    .heads = 8,
                    .kv_heads = 8,
                    .head_dim = 128,
                    .ffn_hidden = 4096,
                    .gated_mlp = false,
                    .vocab = 1024},
          .sequence_length = 1024,
          .global_batch = 4 * static_cast<std::int64_t>(gpus),
          .gpus = gpus};
}

constexpr double round_layer_matrices = 12.0 * 1024 * 1024;
constexpr double round_job_weights = 8 * (round_layer_matrices + 2048) + 2.0 * 1024 * 1024;

// A job under a plan, on nodes of eight round GPUs.
struct Planned {
  Planned(TrainingJob given, const Plan& plan, const Profile& profile = round_profile())
      : job(std::move(given)), setup(job, round_cluster((job.gpus + 7) / 8, 8), profile, {}), step(setup, plan) {}

  TrainingMemory memory() const { return training::peak_memory(step.share, step.layout, gibibytes(80)); }

  const training::Work& layer_work(training::PassKind kind = {}) const {
    return step.blocks.work(step.model.main_layer(), kind);
  }

  // Those of one pass through a layer, in their order.
  std::vector<training::Exchange> exchanges(training::Axis axis, training::PassKind kind = {}) const {
    std::vector<training::Exchange> found;
    for (const training::Segment& segment : layer_work(kind)) {
      if (segment.exchange && segment.exchange->axis == axis) found.push_back(*segment.exchange);
    }
    return found;
  }

  Seconds layer_part(training::Part part, training::PassKind kind = {}) const {
    Seconds sum;
    for (const training::Segment& segment : layer_work(kind)) sum += segment.kernels[part];
    return sum;
  }

  TrainingJob job;
  training::JobSetup setup;
  training::PlannedStep step;
};

}  // namespace rackcast::by_hand
