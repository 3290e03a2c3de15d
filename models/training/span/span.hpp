#pragma once

#include <memory>
#include <vector>

#include "models/training/training.hpp"

// Training on several kinds of node at once. Each kind holds whole stages of the pipeline, one after another, and every
// stage has as many GPUs as any other. What differs is how many layers each gets.
namespace rackcast {

class Allocation;

// The job's nodes of each kind, all of one hardware.
using NodesByKind = std::vector<std::shared_ptr<const Allocation>>;

// Either may be empty in a request, to be chosen.
struct StageDeal {
  std::vector<int> kinds;   // by stage
  std::vector<int> layers;  // by chunk, in the model's order
};

// What one kind does of the job.
struct KindShare {
  int kind = 0;
  int stages = 0, gpus = 0, layers = 0;
  TrainingMemory memory;
};

struct SpannedPlan {
  FoundPlan found;
  StageDeal deal;                 // empty where the plan keeps to one kind, and is that kind's ordinary plan
  std::vector<KindShare> shares;  // in the pipeline's order
};

// Times a plan from `complete_plan`. Unless `asked` says, the stages fill the kinds in their order, and the layers are
// dealt by speed, within each kind's memory. Throws InputError where the stages cannot be placed.
SpannedPlan simulate_spanning(const TrainingJob& job, const Plan& plan, StageDeal asked, const NodesByKind& nodes,
                              const Profile& profile, const SimulationOptions& options);

struct SpanSearch {
  std::vector<SpannedPlan> best;  // fastest first, for the same tokens; never empty
  int candidates = 0, fitting = 0, simulated = 0;
};

// As `search_plans`, over each kind alone and every set of them. So a further kind never makes the answer slower.
SpanSearch search_spanning(const TrainingJob& job, const PlanRequest& request, const StageDeal& asked,
                           const NodesByKind& nodes, const Profile& profile, const SimulationOptions& options,
                           const SearchOptions& search = {});

}  // namespace rackcast
