#include "models/training/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "models/training/schedule/schedule.hpp"
#include "models/training/trainer.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast {
namespace {

template <class Visit>
void for_each_choice(PlanRequest& request, const Plan& plan, Visit visit) {
  visit(request.tensor, plan.tensor);
  visit(request.context, plan.context);
  visit(request.pipeline, plan.pipeline);
  visit(request.virtual_stages, plan.virtual_stages);
  visit(request.data, plan.data);
  visit(request.expert, plan.expert);
  visit(request.expert_tensor, plan.expert_tensor);
  visit(request.micro_batch, plan.micro_batch);
  visit(request.zero, plan.zero);
  visit(request.shard_group, plan.shard_group);
  visit(request.recompute, plan.recompute);
  visit(request.sequence_parallel, plan.sequence_parallel);
  visit(request.overlap_tensor, plan.overlap_tensor);
  visit(request.overlap_data, plan.overlap_data);
  visit(request.overlap_experts, plan.overlap_experts);
  visit(request.schedule, plan.schedule);
  visit(request.context_exchange, plan.context_exchange);
  visit(request.rank_order, plan.rank_order);
  visit(request.recompute_layers, plan.recompute_layers);
  visit(request.recompute_modules, plan.recompute_modules);
  visit(request.offload, plan.offload);
}

Fault plan_key_fault(const char* key, std::int64_t value, std::string problem, std::string remedy) {
  return {{}, fmt::format("workload.plan.{}", key), std::to_string(value), std::move(problem), std::move(remedy)};
}

template <class Enum>
std::vector<std::string_view> names_in(EnumSet<Enum> set, std::span<const std::string_view> names) {
  std::vector<std::string_view> members;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (set.has(static_cast<Enum>(index))) members.push_back(names[index]);
  }
  return members;
}

// "use 4 or 8": the divisors of `whole` on either side of `value`.
std::string use_nearest_divisor(std::int64_t whole, std::int64_t value) {
  const std::vector<std::int64_t> all = divisors(whole);
  const auto above = std::ranges::upper_bound(all, value);
  if (above == all.end()) return fmt::format("use {} or a divisor of it", whole);
  return fmt::format("use {} or {}", *(above - 1), *above);
}

std::optional<Fault> layout_fault(const Plan& plan, const TrainingJob& job) {
  std::int64_t left = job.gpus;
  for (const auto& [key, size] :
       {std::pair{"tensor", plan.tensor}, {"context", plan.context}, {"pipeline", plan.pipeline}}) {
    if (left % size != 0) {
      const char* rest = left == job.gpus ? "" : " that the plan's other sizes leave";
      return plan_key_fault(key, size, fmt::format("it does not divide the {} GPUs{}", left, rest),
                            use_nearest_divisor(left, size));
    }
    left /= size;
  }
  if (plan.data != left) {
    return plan_key_fault("data", plan.data,
                          fmt::format("tensor x context x pipeline x data must be the job's {} GPUs", job.gpus),
                          fmt::format("use {}, or set workload.gpus", left));
  }
  if ((plan.data * plan.context) % plan.shard_group != 0) {
    return plan_key_fault("shard_group", plan.shard_group,
                          fmt::format("it does not divide the {} data and context ranks", plan.data * plan.context),
                          use_nearest_divisor(std::int64_t{plan.data} * plan.context, plan.shard_group));
  }
  const std::int64_t unit = std::int64_t{plan.data} * plan.micro_batch;
  if (job.global_batch % unit != 0) {
    const std::int64_t below = job.global_batch / unit * unit;
    return Fault{
        {},
        "workload.global_batch",
        std::to_string(job.global_batch),
        fmt::format("it does not divide into micro-batches of {} on {} replicas", plan.micro_batch, plan.data),
        below > 0 ? fmt::format("use {} or {}", below, below + unit) : fmt::format("use {} or {}", unit, 2 * unit)};
  }
  return {};
}

std::optional<Fault> model_fault(const Plan& plan, const TrainingJob& job) {
  const Transformer& model = job.model;
  if (model.heads % plan.tensor != 0) {
    return plan_key_fault("tensor", plan.tensor, fmt::format("it does not divide the model's {} heads", model.heads),
                          use_nearest_divisor(model.heads, plan.tensor));
  }
  if (plan.context > job.sequence_length) {
    return plan_key_fault("context", plan.context, "a sequence has fewer tokens",
                          fmt::format("use at most {}", job.sequence_length));
  }
  if (const int heads = model.heads / plan.tensor;
      plan.context_exchange == ContextExchange::all_to_all && heads % plan.context != 0) {
    return plan_key_fault(
        "context", plan.context,
        fmt::format(
            "it does not divide a tensor rank's {} heads, which an all-to-all exchange splits among the context ranks",
            heads),
        use_nearest_divisor(heads, plan.context) + ", or set context_exchange to \"ring\"");
  }
  if (plan.schedule == PipelineSchedule::dualpipe_v && plan.virtual_stages > 2) {
    return plan_key_fault("virtual_stages", plan.virtual_stages, "dualpipe-v gives each stage two chunks",
                          "use 2, or another schedule");
  }
  if (plan.virtual_stages > 1 && plan.pipeline == 1) {
    return plan_key_fault("virtual_stages", plan.virtual_stages, "there is no pipeline to interleave",
                          "use 1, or raise pipeline");
  }
  const int slots = model.layers + 2;
  if (std::int64_t{plan.pipeline} * plan.virtual_stages > slots) {
    const int least_chunks = plan.schedule == PipelineSchedule::dualpipe_v ? 2 : 1;
    const bool too_deep = plan.pipeline * least_chunks > slots;
    return plan_key_fault(
        too_deep ? "pipeline" : "virtual_stages", too_deep ? plan.pipeline : plan.virtual_stages,
        fmt::format("{} layers, the embedding and the loss fill at most {} stages", model.layers, slots),
        fmt::format("use at most {}", slots / (too_deep ? least_chunks : plan.pipeline)));
  }
  return {};
}

std::optional<Fault> expert_fault(const Plan& plan, const TrainingJob& job) {
  if (!job.model.experts) {
    if (plan.expert == 1) return {};
    return plan_key_fault("expert", plan.expert, "the model has no experts", "use 1");
  }
  const int count = job.model.experts->count;
  if (count % plan.expert != 0) {
    return plan_key_fault("expert", plan.expert, fmt::format("it does not divide the model's {} experts", count),
                          use_nearest_divisor(count, plan.expert));
  }
  const int stage = job.gpus / plan.pipeline;
  if (stage % plan.expert != 0) {
    return plan_key_fault("expert", plan.expert, fmt::format("it does not divide a stage's {} GPUs", stage),
                          use_nearest_divisor(std::gcd(stage, count), plan.expert));
  }
  if (stage / plan.expert % plan.expert_tensor != 0) {
    return plan_key_fault("expert_tensor", plan.expert_tensor,
                          fmt::format("expert x expert_tensor must divide a stage's {} GPUs", stage),
                          use_nearest_divisor(stage / plan.expert, plan.expert_tensor));
  }
  return {};
}

std::optional<Fault> schedule_fault(const Plan& plan, const TrainingJob& job) {
  if (plan.schedule != PipelineSchedule::dualpipe_v || plan.pipeline == 1) return {};
  const std::int64_t unit = std::int64_t{plan.data} * plan.micro_batch;
  const std::int64_t least = std::int64_t{2} * plan.pipeline;
  if (job.global_batch / unit >= least) return {};
  return Fault{{},
               "workload.plan.schedule",
               "\"dualpipe-v\"",
               fmt::format("{} stages need {} micro-batches a step to fill, and each replica has {}", plan.pipeline,
                           least, job.global_batch / unit),
               fmt::format("use another schedule, or a global_batch of at least {}", least * unit)};
}

std::optional<Fault> recompute_fault(const Plan& plan, const TrainingJob& job) {
  if (plan.recompute_layers > 0 && plan.recompute != Recompute::full) {
    return plan_key_fault("recompute_layers", plan.recompute_layers, "only full recomputation takes a count of layers",
                          "set recompute to \"full\", or leave it out");
  }
  if (plan.recompute_layers > job.model.layers) {
    return plan_key_fault("recompute_layers", plan.recompute_layers,
                          fmt::format("the model has {} layers", job.model.layers),
                          fmt::format("use at most {}", job.model.layers));
  }
  if (!plan.recompute_modules.empty() && plan.recompute != Recompute::selective) {
    return Fault{
        {},
        "workload.plan.recompute_modules",
        fmt::format("[\"{}\"]", fmt::join(names_in(plan.recompute_modules, recomputed_module_names), "\", \"")),
        "only selective recomputation takes a list of modules",
        "set recompute to \"selective\", or leave it out"};
  }
  return {};
}

}  // namespace

PlanRequest PlanRequest::whole_search() {
  PlanRequest request;
  for_each_choice(request, {}, [](auto& choice, auto /*value*/) { choice.kind = choice.searched; });
  // What a trainer overlaps is a property of the trainer.
  request.sequence_parallel = request.overlap_tensor = request.overlap_data = {};
  request.rank_order = {};
  return request;
}

PlanRequest PlanRequest::exactly(const Plan& plan) {
  PlanRequest request;
  for_each_choice(request, plan, [](auto& choice, auto value) { choice = {choice.stated, value}; });
  return request;
}

bool PlanRequest::needs_search() const {
  PlanRequest copy = *this;
  bool any = false;
  for_each_choice(copy, {}, [&](auto& choice, auto /*value*/) { any = any || choice.kind == choice.searched; });
  return any;
}

int usual_expert_tensor(const Plan& plan, const TrainingJob& job) {
  if (!job.model.experts || (plan.data * plan.context) % plan.expert != 0) return 1;
  // Megatron Core cannot split an expert that has biases, and TorchTitan splits either the experts or each one.
  const std::string& trainer = job.software.base;
  const bool whole =
      trainer == "pytorch" ? plan.expert > 1 : trainer == "megatron-core" && job.model.biases == Biases::all;
  return whole ? 1 : plan.tensor;
}

Plan settled(Plan plan) {
  if (plan.schedule == PipelineSchedule::dualpipe_v && plan.virtual_stages <= 2) {
    plan.virtual_stages = plan.pipeline > 1 ? 2 : 1;
  }
  if (plan.expert == 1) plan.overlap_experts = false;
  return plan;
}

std::optional<Fault> plan_fault(const Plan& plan, const TrainingJob& job) {
  return plan_fault(plan, job, layers::LayerStack(job.model, job.mtp_layers));
}

std::optional<Fault> plan_fault(const Plan& plan, const TrainingJob& job, const layers::LayerStack& stack) {
  if (auto fault = model_fault(plan, job)) return fault;
  if (auto fault = stack.split_fault({plan.tensor, plan.expert, plan.expert_tensor})) return fault;
  if (auto fault = layout_fault(plan, job)) return fault;
  if (auto fault = schedule_fault(plan, job)) return fault;
  if (auto fault = recompute_fault(plan, job)) return fault;
  return expert_fault(plan, job);
}

Plan complete_plan(const PlanRequest& request, const TrainingJob& job) {
  const Trainer trainer = trainer_for(job, {});
  Plan plan;
  plan.tensor = request.tensor.value_or(1);
  plan.context = request.context.value_or(1);
  plan.pipeline = request.pipeline.value_or(1);
  plan.virtual_stages = request.virtual_stages.value_or(1);
  plan.data = request.data.value_or(std::max(1, job.gpus / plan.tensor / plan.context / plan.pipeline));
  plan.expert = request.expert.value_or(1);
  plan.micro_batch = request.micro_batch.value_or(1);
  plan.zero = request.zero.value_or(trainer.usual_zero);
  plan.recompute = request.recompute.value_or(Recompute::none);
  plan.sequence_parallel = request.sequence_parallel.value_or(trainer.usual_sequence_parallel && plan.tensor > 1);
  plan.overlap_tensor = request.overlap_tensor.value_or(trainer.usual_overlap_tensor && plan.sequence_parallel);
  plan.overlap_data = request.overlap_data.value_or(trainer.usual_overlap_data);
  plan.overlap_experts = request.overlap_experts.value_or(false);
  plan.schedule = request.schedule.value_or(PipelineSchedule::one_forward_one_backward);
  plan.context_exchange = request.context_exchange.value_or(ContextExchange::ring);
  plan.rank_order = request.rank_order.value_or(RankOrder::data_first);
  plan.recompute_layers = request.recompute_layers.value_or(0);
  plan.recompute_modules = request.recompute_modules.value_or({});
  plan.offload = request.offload.value_or({});
  plan = settled(plan);
  // The sizes below derive from those above, which must be sound first.
  if (auto fault = plan_fault(plan, job)) throw InputError(*fault);
  plan.expert_tensor = request.expert_tensor.value_or(usual_expert_tensor(plan, job));
  plan.shard_group = request.shard_group.value_or(plan.data * plan.context);
  if (auto fault = plan_fault(plan, job)) throw InputError(*fault);
  return plan;
}

std::string describe_plan(const Plan& plan) {
  std::vector<std::string> parts;
  const auto above_one = [&](const char* name, int size) {
    if (size > 1) parts.push_back(fmt::format("{} {}", name, size));
  };
  above_one("tensor", plan.tensor);
  above_one("context", plan.context);
  if (plan.context > 1 && plan.context_exchange == ContextExchange::all_to_all) parts.back() += " by all-to-all";
  if (plan.pipeline > 1) {
    above_one("pipeline", plan.pipeline);
    if (plan.schedule == PipelineSchedule::dualpipe_v) {
      parts.emplace_back("DualPipeV");
    } else if (plan.virtual_stages > 1) {
      parts.back() += fmt::format(" x {} virtual", plan.virtual_stages);
    }
    if (plan.schedule == PipelineSchedule::zero_bubble) parts.emplace_back("zero-bubble");
    if (plan.rank_order == RankOrder::pipeline_first) parts.emplace_back("stages side by side");
  }
  above_one("expert", plan.expert);
  if (plan.expert > 1 && plan.overlap_experts && training::schedule_kind(plan).can_pair) parts.back() += " overlapped";
  if (plan.expert > 1) above_one("expert tensor", plan.expert_tensor);
  parts.push_back(fmt::format("data {}", plan.data));
  above_one("micro-batch", plan.micro_batch);
  if (plan.zero > 0 && plan.data * plan.context > 1) {
    parts.push_back(fmt::format("ZeRO {}", plan.zero));
    if (plan.shard_group != plan.data * plan.context) parts.back() += fmt::format(" in groups of {}", plan.shard_group);
  }
  if (plan.recompute != Recompute::none) {
    parts.emplace_back(plan.recompute == Recompute::full ? "full recompute" : "selective recompute");
    if (plan.recompute_layers > 0) {
      parts.back() += fmt::format(" of {} layer{}", plan.recompute_layers, plan.recompute_layers > 1 ? "s" : "");
    }
    if (!plan.recompute_modules.empty()) {
      parts.back() +=
          fmt::format(" of {}", fmt::join(names_in(plan.recompute_modules, recomputed_module_names), " + "));
    }
  }
  if (!plan.offload.empty()) {
    parts.push_back(fmt::format("{} offloaded", fmt::join(names_in(plan.offload, offloaded_names), " and ")));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe_switches(const TrainingSoftware& software) {
  std::vector<std::string_view> parts;
  const auto add_if = [&](bool on, std::string_view words) {
    if (on) parts.push_back(words);
  };
  add_if(software.cuda_graphs == CudaGraphs::layers, "CUDA graphs of layers");
  add_if(software.cuda_graphs == CudaGraphs::step, "whole-step CUDA graphs");
  add_if(software.dispatcher == Dispatcher::deepep, "DeepEP");
  add_if(software.dispatcher == Dispatcher::hybridep, "HybridEP");
  add_if(software.fp8_attention == true, "fp8 attention");
  add_if(software.fp8_weights == true, "fp8 weights");
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace rackcast
