#pragma once

#include <vector>

#include "models/rl/job.hpp"
#include "models/training/training.hpp"

// All that reinforcement learning asks of the training model. A batch's prompts and responses are packed into
// sequences as long as the cap, and those are trained on.
namespace rackcast {

struct RlSite;

struct LearnerRun {
  TrainingJob job;        // of one optimizer step: its sequences are the packs
  TrainingResult update;  // that step
  Seconds forward;        // one forward pass over all of a step's responses
  double updates = 1;     // optimizer steps in a step

  // That a replica of the trainer passes through in one optimizer step.
  double micro_batches() const {
    return static_cast<double>(job.global_batch) / update.plan.data / update.plan.micro_batch;
  }
};

// The trainer on at most `gpus`: under the job's plan, or under the best `keep` that it allows. Throws InputError where
// there is none.
std::vector<LearnerRun> simulate_learners(const RlSite& site, int gpus, int keep);

}  // namespace rackcast
