#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/training/job.hpp"
#include "sim/error.hpp"

namespace rackcast {

enum class Recompute { none, selective, full };

// How a job is spread over its GPUs. Ranks are numbered tensor first, then context, data and pipeline.
struct Plan {
  int tensor = 1;
  int context = 1;
  int pipeline = 1;
  int virtual_stages = 1;
  int data = 1;
  int expert = 1;
  int expert_tensor = 1;
  int micro_batch = 1;
  int zero = 0;
  int shard_group = 1;
  Recompute recompute = Recompute::none;
  bool sequence_parallel = false;
  bool overlap_tensor = false;
  bool overlap_data = false;

  friend auto operator<=>(const Plan&, const Plan&) = default;
};

// One key of a plan as the user gave it: left out, stated, or "auto".
template <class T>
struct Choice {
  enum Kind { usual, stated, searched };
  Kind kind = usual;
  T value{};

  T value_or(T otherwise) const { return kind == stated ? value : otherwise; }
};

struct PlanRequest {
  Choice<int> tensor, context, pipeline, virtual_stages, data, expert, expert_tensor, micro_batch, zero, shard_group;
  Choice<Recompute> recompute;
  Choice<bool> sequence_parallel, overlap_tensor, overlap_data;

  static PlanRequest whole_search();
  static PlanRequest exactly(const Plan& plan);
  bool needs_search() const;
};

// The usual `expert_tensor` beside the plan's other sizes.
int usual_expert_tensor(const Plan& plan, const TrainingJob& job);
// What keeps the plan from running the job, if anything.
std::optional<Fault> plan_fault(const Plan& plan, const TrainingJob& job);
// Fills in the usual values of a request that needs no search. Throws InputError where the plan cannot run the job.
Plan complete_plan(const PlanRequest& request, const TrainingJob& job);

// For people: "tensor 8, pipeline 4, data 16, ZeRO 1".
std::string describe_plan(const Plan& plan);
// The job and its plan as arguments of Megatron-LM's pretrain_gpt.py, a flag and its value in each string.
std::vector<std::string> megatron_flags(const TrainingJob& job, const Plan& plan);

}  // namespace rackcast
