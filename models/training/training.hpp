#pragma once

#include <cstdint>
#include <optional>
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

// A step with the job that it is of, whose GPUs, batch and switches a search may have chosen.
struct FoundPlan : TrainingResult {
  TrainingJob job;
};

Seconds time_a_sequence(const FoundPlan& found);

struct PlanSearch {
  std::vector<FoundPlan> best;  // fastest first, for the same tokens; never empty
  int candidates = 0;           // whole plans that were weighed: most are ruled out sooner, a branch at a time
  int fitting = 0;              // of those, the ones within memory, with no more recomputation than that needs
  int simulated = 0;            // of those, the ones that the lower bounds could not rule out
  double highest_bound = 0;     // over those, of a plan's lower bound as a share of its time; above 1, a bound is wrong
};

// How far below the job's own GPUs and batch a search may go.
struct JobRange {
  bool idle_gpus = false;
  std::optional<std::int64_t> least_batch{};
  bool two_sites = false;  // so that each half of the replicas may keep a sharded copy to itself
};

struct SearchOptions {
  int keep = 1;
  bool exhaustive = false;  // simulate every plan that fits: the reference for the pruned search
  JobRange range{};
};

// The fastest plans that the request allows, that fit in memory and that the trainer starts. It sets the job's empty
// switches. Only where the stated keys break a rule of the trainer's does it break that rule. Where no plan fits,
// it throws an InputError that says how many GPUs would do.
PlanSearch search_plans(const TrainingJob& job, const PlanRequest& request, const Cluster& cluster,
                        const Profile& profile, const SimulationOptions& options, const SearchOptions& search = {});

// For a request that needs no search: the quickest batch for the same tokens, from `least_batch` to the job's.
FoundPlan best_batch(TrainingJob job, const PlanRequest& request, std::int64_t least_batch, const Cluster& cluster,
                     const Profile& profile, const SimulationOptions& options);

}  // namespace rackcast
