#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/layers/layer_stack.hpp"
#include "models/training/job.hpp"
#include "sim/error.hpp"

namespace rackcast {

enum class Recompute { none, selective, full };
enum class PipelineSchedule { one_forward_one_backward, zero_bubble, dualpipe_v };
enum class ContextExchange { ring, all_to_all };
enum class RankOrder { data_first, pipeline_first };
enum class RecomputedModule { attention_core, latent_up, mlp, experts, expert_activation, norms };
enum class Offloaded { optimizer, activations };

constexpr std::array<std::string_view, 3> schedule_names{"1f1b", "zero-bubble", "dualpipe-v"};
constexpr std::array<std::string_view, 6> recomputed_module_names{"attention_core", "latent_up",         "mlp",
                                                                  "experts",        "expert_activation", "norms"};
constexpr std::array<std::string_view, 2> offloaded_names{"optimizer", "activations"};

template <class Enum>
class EnumSet {
 public:
  constexpr EnumSet() = default;
  constexpr EnumSet(std::initializer_list<Enum> members) {
    for (const Enum member : members) add(member);
  }

  constexpr void add(Enum member) { bits_ |= bit(member); }
  constexpr bool has(Enum member) const { return (bits_ & bit(member)) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr std::uint32_t bits() const { return bits_; }

  friend auto operator<=>(const EnumSet&, const EnumSet&) = default;

 private:
  static constexpr std::uint32_t bit(Enum member) { return 1U << static_cast<unsigned>(member); }

  std::uint32_t bits_ = 0;
};

// How a job is spread over its GPUs.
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
  PipelineSchedule schedule = PipelineSchedule::one_forward_one_backward;
  bool overlap_experts = false;
  ContextExchange context_exchange = ContextExchange::ring;
  RankOrder rank_order = RankOrder::data_first;
  int recompute_layers = 0;                     // of the whole model, under `full`; 0 for all
  EnumSet<RecomputedModule> recompute_modules;  // under `selective`; empty for the trainer's own choice
  EnumSet<Offloaded> offload;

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
  Choice<bool> sequence_parallel, overlap_tensor, overlap_data, overlap_experts;
  Choice<PipelineSchedule> schedule;
  Choice<ContextExchange> context_exchange;
  Choice<RankOrder> rank_order;
  Choice<int> recompute_layers;
  Choice<EnumSet<RecomputedModule>> recompute_modules;
  Choice<EnumSet<Offloaded>> offload;

  static PlanRequest whole_search();
  static PlanRequest exactly(const Plan& plan);
  bool needs_search() const;
};

// The usual `expert_tensor` beside the plan's other sizes.
int usual_expert_tensor(const Plan& plan, const TrainingJob& job);
// With what its other keys imply: DualPipeV's two chunks, and no overlap of experts where they have no traffic.
Plan settled(Plan plan);
// What keeps the plan from running the job, if anything.
std::optional<Fault> plan_fault(const Plan& plan, const TrainingJob& job);
// The same, for a caller that checks many plans and keeps the job's layers.
std::optional<Fault> plan_fault(const Plan& plan, const TrainingJob& job, const layers::LayerStack& stack);
// Fills in the usual values of a request that needs no search. Throws InputError where the plan cannot run the job.
Plan complete_plan(const PlanRequest& request, const TrainingJob& job);

// For people: "tensor 8, pipeline 4, data 16, ZeRO 1".
std::string describe_plan(const Plan& plan);
// The switches that are stated and on: "whole-step CUDA graphs, DeepEP, fp8 weights". Empty where none is.
std::string describe_switches(const TrainingSoftware& software);

}  // namespace rackcast
