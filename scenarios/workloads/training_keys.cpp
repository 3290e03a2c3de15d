#include "scenarios/workloads/training_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/model_keys.hpp"

namespace rackcast {
namespace {

// `declare(keys, key, value)` declares the stated value.
template <class T, class DeclareValue>
void declare_plan_choice(Keys& keys, Key key, Choice<T>& choice, DeclareValue declare) {
  if (keys.writing() && choice.kind == Choice<T>::usual) return;
  key.word = "auto";
  bool searched = choice.kind == Choice<T>::searched;
  if (declare(keys.or_word(searched), key, choice.value)) {
    choice.kind = searched ? Choice<T>::searched : Choice<T>::stated;
  }
}

template <class Enum>
void declare_plan_set(Keys& keys, const Key& key, Choice<EnumSet<Enum>>& choice,
                      std::span<const std::string_view> member_names) {
  if (keys.writing() ? choice.kind == choice.searched : keys.describing() || keys.written(key) == "auto") {
    std::string word = keys.writing() ? "auto" : "";
    if (keys.choice(key, word, {"auto"})) choice = {choice.searched};
    if (!keys.describing()) return;
  }
  const Names names(member_names.begin(), member_names.end());
  std::vector<Enum> members;
  for (int index = 0; index < std::ssize(names); ++index) {
    if (choice.value.has(static_cast<Enum>(index))) members.push_back(static_cast<Enum>(index));
  }
  if (keys.writing() && choice.kind != choice.stated) return;
  if (!keys.list(key, members, [&](Keys& item, Enum& member) { item.choice({}, member, names); })) return;
  choice = {choice.stated};
  for (const Enum member : members) choice.value.add(member);
}

void declare_batch(Keys& keys, TrainingWorkload& workload) {
  const Key key{"global_batch",
                "Sequences in a step. Given a range, Rackcast picks the batch that trains on the same tokens soonest",
                required};
  std::int64_t& most = workload.job.global_batch;
  std::optional<std::int64_t>& least = workload.range.least_batch;
  const bool ranged = keys.writing() ? least.has_value() : keys.shape(key) == Shape::object;
  if (!ranged) keys.count(key, most);
  if (!ranged && !keys.describing()) return;
  keys.object(key, [&](Keys& inner) {
    inner.count({"from", "The smallest batch", required}, least);
    inner.count({"to", "The largest", required}, most);
    if (least > most) inner.reject("to", "it is below `from`", fmt::format("use at least {}", *least));
  });
}

void declare_gpus(Keys& keys, TrainingWorkload& workload, const Cluster& cluster) {
  bool& idle = workload.range.idle_gpus;
  keys.assume(idle, keys.shape({"gpus", ""}) == Shape::absent);
  declare_job_gpus(keys, workload.job.gpus, cluster);
  if (keys.writing() && !idle) return;
  keys.flag({"allow_idle_gpus", "Whether a searched plan may leave some of those GPUs idle",
             "`true`, unless `gpus` is stated"},
            idle);
}

void declare_stages(Keys& keys, TrainingWorkload& workload) {
  if (!keys.writing() || !workload.stage_groups.empty()) {
    keys.list({"stage_groups", "Across kinds of node: the group of each stage",
               "the groups fill in their order; under a searched plan, whichever is best"},
              workload.stage_groups, [](Keys& item, std::string& name) { item.text({"", "A group's name"}, name); });
  }
  if (!keys.writing() || !workload.stage_layers.empty()) {
    keys.list({"stage_layers",
               "Across kinds of node: the layers of each stage, or of each virtual stage in the model's order",
               "shared out by speed, as far as each kind's memory allows"},
              workload.stage_layers,
              [](Keys& item, int& layers) { item.count({"", "One stage's"}, layers, {0, 10'000}); });
  }
}

}  // namespace

void declare_trainer(Keys& keys, TrainingSoftware& software) {
  Names names;
  for (const TrainerEntry& trainer : known_trainers()) names.emplace_back(trainer.usual.base);
  keys.choice({"base", "The trainer"}, software.base, names);
  for (const TrainerEntry& trainer : known_trainers()) {
    if (trainer.usual.base == software.base) keys.assume(software, trainer.usual);
  }
  keys.flag({"compiled", "Whether torch.compile fuses the small kernels", "the trainer's usual"}, software.compiled);
  keys.flag({"flash_attention", "Whether attention is one fused kernel", "the trainer's usual"},
            software.flash_attention);
  keys.choice({"cuda_graphs", "What is replayed from CUDA graphs, and so costs the host no launches",
               "`none`; under a searched plan, whichever is best"},
              software.cuda_graphs, {"none", "layers", "step"});
  keys.choice({"dispatcher", "How routed tokens reach their experts",
               "the trainer's usual; under a searched plan, whichever is best"},
              software.dispatcher, {"alltoall", "deepep", "hybridep"});
  keys.flag({"fp8_attention", "Whether attention's products are in fp8 too, in an fp8 or fp4 run",
             "`false`; under a searched plan, whichever is best"},
            software.fp8_attention);
  keys.flag({"fp8_weights", "Whether weights are kept and gathered in fp8, in an fp8 or fp4 run",
             "the trainer's usual; under a searched plan, whichever is best"},
            software.fp8_weights);
  keys.choice({"fp8_scaling", "One scale for each tensor, or for each block of values (MXFP8 or blockwise)"},
              software.fp8_scaling, {"tensor", "block"});
  keys.choice({"optimizer", "`adam-bf16` keeps gradients and moments in bf16"}, software.optimizer,
              {"adam", "adam-bf16", "muon"});
  keys.flag(
      {"fp32_gradients", "Whether gradients are summed over ranks in fp32, and not in 16 bits", "the trainer's usual"},
      software.fp32_gradients);
  keys.number({"host_speed", "How fast the host launches kernels, relative to the reference host; the kit measures it"},
              software.host_speed, {0.05, 20});
}

void declare_plan(Keys& keys, PlanRequest& plan) {
  const auto count = [&](const Key& key, Choice<int>& choice, Range range = {1, most_gpus}) {
    declare_plan_choice(keys, key, choice,
                        [&](Keys& same, const Key& full, int& value) { return same.count(full, value, range); });
  };
  const auto flag = [&](const Key& key, Choice<bool>& choice) {
    declare_plan_choice(keys, key, choice,
                        [](Keys& same, const Key& full, bool& value) { return same.flag(full, value); });
  };
  const auto choose = [&]<class Enum>(const Key& key, Choice<Enum>& choice, const Names& names) {
    declare_plan_choice(keys, key, choice,
                        [&](Keys& same, const Key& full, Enum& value) { return same.choice(full, value, names); });
  };
  if (!keys.writing()) {
    std::string base;
    const bool searched = keys.choice({"base", "Searches the keys that are left out"}, base, {"auto"});
    keys.assume(plan, searched ? PlanRequest::whole_search() : PlanRequest{});
  }
  count({"tensor", "GPUs that split each matrix", "`1`"}, plan.tensor);
  count({"context", "GPUs that split each sequence", "`1`"}, plan.context);
  count({"pipeline", "Stages that split the layers", "`1`"}, plan.pipeline, {1, 1 << 14});
  count({"virtual_stages", "Interleaved chunks of layers in each stage", "`1`; `2` under `dualpipe-v`"},
        plan.virtual_stages, {1, 1 << 14});
  count({"data", "Replicas that split the batch", "GPUs ÷ tensor ÷ context ÷ pipeline"}, plan.data);
  count({"expert", "Ranks that split the experts", "`1`"}, plan.expert);
  count({"expert_tensor", "GPUs that split each expert", "`tensor` where that fits, else 1"}, plan.expert_tensor);
  count({"micro_batch", "Sequences in one pass", "`1`"}, plan.micro_batch);
  count({"zero", "What is sharded: 1 the optimizer, 2 gradients too, 3 weights too (FSDP)", "`0`"}, plan.zero, {0, 3});
  count({"shard_group", "Ranks that share one sharded copy", "all data and context ranks"}, plan.shard_group);
  choose({"recompute", "Activations that are computed again instead of kept", "`none`"}, plan.recompute,
         {"none", "selective", "full"});
  // A stated `full` means every layer, and `selective` the usual modules, also beside `"base": "auto"`.
  if (plan.recompute.kind == plan.recompute.stated) {
    keys.assume(plan.recompute_layers, Choice<int>{});
    keys.assume(plan.recompute_modules, Choice<EnumSet<RecomputedModule>>{});
  }
  count(
      {"recompute_layers", "With `full` recomputation: how many of the model's layers are recomputed; 0 is all", "all"},
      plan.recompute_layers, {0, 10'000});
  declare_plan_set(keys,
                   {"recompute_modules", "With `selective` recomputation: the parts of each layer that are recomputed",
                    "the trainer's usual"},
                   plan.recompute_modules, recomputed_module_names);
  declare_plan_set(
      keys, {"offload", "What is kept in the host's memory: Adam's state, or the feed-forwards' saved inputs", "none"},
      plan.offload, offloaded_names);
  choose({"schedule", "The order of a pipeline's passes", "`1f1b`"}, plan.schedule,
         {schedule_names.begin(), schedule_names.end()});
  choose({"context_exchange", "How context ranks attend to the whole sequence", "`ring`"}, plan.context_exchange,
         {"ring", "all-to-all"});
  choose({"rank_order",
          "Which comes next in the order of ranks, after tensor and context: data replicas or pipeline stages",
          "`data-first`"},
         plan.rank_order, {"data-first", "pipeline-first"});
  flag({"sequence_parallel", "Whether tensor ranks split the norms' activations", "the trainer's usual"},
       plan.sequence_parallel);
  flag({"overlap_tensor", "Whether tensor collectives overlap their products", "the trainer's usual"},
       plan.overlap_tensor);
  flag({"overlap_data", "Whether gradient and weight collectives overlap the passes", "the trainer's usual"},
       plan.overlap_data);
  flag({"overlap_experts", "Whether one micro-batch's expert traffic overlaps another's kernels", "`false`"},
       plan.overlap_experts);
}

void declare_workload(Keys& keys, TrainingWorkload& workload, const Cluster& cluster) {
  TrainingJob& job = workload.job;
  declare_model(keys, job.model);
  const bool from_patches = job.model.patches.has_value();
  if (from_patches) keys.assume(job.sequence_length, job.model.patches->tokens());
  keys.count(
      {"sequence_length", "Tokens in a sequence", from_patches ? "required, but for a model with patches" : required},
      job.sequence_length, {1, 1 << 26});
  if (keys.reading() && job.sequence_length > 1 << 26) {
    keys.reject("model", "a sample has too many patches", "use larger patches or fewer frames");
  }
  declare_batch(keys, workload);
  keys.choice({"precision", "Format of the matrix products"}, job.precision, precision_names());
  keys.named({"software", "The trainer and its switches", "`megatron-core`"}, base_is_a_key,
             [&](Keys& inner) { declare_trainer(inner, job.software); });
  declare_gpus(keys, workload, cluster);
  keys.number({"tokens", "Tokens in the whole run; gives its length and its cost"}, workload.tokens, {1, 1e18});
  keys.optional({"lora", "Trains low-rank adapters beside frozen weights"}, job.lora, [](Keys& inner, Lora& lora) {
    inner.count({"rank", "Rank of each adapter"}, lora.rank, {1, 1 << 14});
    inner.choice({"targets", "The matrices that get an adapter"}, lora.targets, {"all", "attention", "qkv"});
    inner.flag({"quantized_base", "Whether the frozen matrices are stored in 4 bits, as in QLoRA"},
               lora.quantized_base);
  });
  keys.count({"mtp_layers", "Multi-token prediction layers that are trained"}, job.mtp_layers, {0, 16});
  keys.choice({"expert_routing", "How tokens spread over the experts; `learned` has a trained router's usual skew"},
              job.expert_routing, {"balanced", "learned"});
  keys.number({"expert_imbalance", "Tokens of the busiest expert rank, as a multiple of the mean"},
              job.expert_imbalance, {1, 1000});

  keys.object_or_auto(
      {"plan", "How the job is spread over its GPUs; `auto` searches for the fastest that fits", "`auto`"},
      [&](Keys& inner) {
        declare_plan(inner, workload.plan);
        declare_stages(inner, workload);
      });
}

}  // namespace rackcast
