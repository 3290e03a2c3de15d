#pragma once

#include <string>
#include <vector>

#include "models/profile.hpp"
#include "models/simulation_options.hpp"
#include "models/step_part.hpp"
#include "models/training/plan.hpp"
#include "sim/timeline.hpp"
#include "topologies/hardware/cluster.hpp"
#include "topologies/hardware/tiers.hpp"

namespace rackcast {

// The fullest GPU at its peak.
struct TrainingMemory {
  Bytes weights, gradients, optimizer, activations;
  Bytes capacity;
  bool fits = false;  // with room left for the allocator, CUDA and NCCL

  Bytes peak() const { return weights + gradients + optimizer + activations; }
};

struct TrainingResult {
  Plan plan;
  Seconds step_time;                // under hashed routing, the median over several hashes
  Seconds fastest, slowest;         // over those hashes
  std::vector<StepPart> breakdown;  // a mean GPU's step, by `training::Part`; they sum to `step_time`, and none is zero
  TrainingMemory memory;
  double mfu = 0;
  double busy_share = 0;        // of the step in which a mean GPU runs kernels
  Bytes checkpoint_size;        // trained weights and optimizer state of the whole model, once
  std::vector<TierLoad> tiers;  // only tiers that carry traffic
  Timeline timeline;            // empty unless asked for
  std::vector<std::string> warnings;
};

// Times one healthy step under a plan from `complete_plan`. A plan that exceeds memory is timed too, with a warning.
TrainingResult simulate_training(const TrainingJob& job, const Plan& plan, const Cluster& cluster,
                                 const Profile& profile, const SimulationOptions& options);

struct PlanSearch {
  std::vector<TrainingResult> best;  // fastest first; never empty
  int candidates = 0;                // plans that can run the job
  int fitting = 0;                   // of those, the ones within memory
  int simulated = 0;                 // of those, the ones that the lower bound could not rule out
};

struct SearchOptions {
  int keep = 1;
  bool exhaustive = false;  // simulate every plan that fits: the reference for the pruned search
};

// The fastest plans that the request allows and that fit in memory. Where none fits, throws an InputError that says
// how many GPUs would do.
PlanSearch search_plans(const TrainingJob& job, const PlanRequest& request, const Cluster& cluster,
                        const Profile& profile, const SimulationOptions& options, const SearchOptions& search = {});

}  // namespace rackcast
