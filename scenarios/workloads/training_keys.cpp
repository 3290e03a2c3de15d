#include "scenarios/workloads/training_keys.hpp"

#include <algorithm>

#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/model_keys.hpp"

namespace rackcast {
namespace {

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
}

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

}  // namespace

void declare_plan(Keys& keys, PlanRequest& plan) {
  const auto count = [&](const Key& key, Choice<int>& choice, Range range = {1, most_gpus}) {
    declare_plan_choice(keys, key, choice,
                        [&](Keys& same, const Key& full, int& value) { return same.count(full, value, range); });
  };
  const auto flag = [&](const Key& key, Choice<bool>& choice) {
    declare_plan_choice(keys, key, choice,
                        [](Keys& same, const Key& full, bool& value) { return same.flag(full, value); });
  };
  if (!keys.writing()) {
    std::string base;
    const bool searched = keys.choice({"base", "Searches the keys that are left out"}, base, {"auto"});
    keys.assume(plan, searched ? PlanRequest::whole_search() : PlanRequest{});
  }
  count({"tensor", "GPUs that split each matrix", "`1`"}, plan.tensor);
  count({"context", "GPUs that split each sequence", "`1`"}, plan.context);
  count({"pipeline", "Stages that split the layers", "`1`"}, plan.pipeline, {1, 1 << 14});
  count({"virtual_stages", "Interleaved chunks of layers in each stage", "`1`"}, plan.virtual_stages, {1, 1 << 14});
  count({"data", "Replicas that split the batch", "GPUs ÷ tensor ÷ context ÷ pipeline"}, plan.data);
  count({"expert", "Ranks that split the experts", "`1`"}, plan.expert);
  count({"expert_tensor", "GPUs that split each expert", "`tensor` where that fits, else 1"}, plan.expert_tensor);
  count({"micro_batch", "Sequences in one pass", "`1`"}, plan.micro_batch);
  count({"zero", "What is sharded: 1 the optimizer, 2 gradients too, 3 weights too (FSDP)", "`0`"}, plan.zero, {0, 3});
  count({"shard_group", "Ranks that share one sharded copy", "all data and context ranks"}, plan.shard_group);
  declare_plan_choice(keys, {"recompute", "Activations that are computed again instead of kept", "`none`"},
                      plan.recompute, [](Keys& same, const Key& full, Recompute& value) {
                        return same.choice(full, value, {"none", "selective", "full"});
                      });
  flag({"sequence_parallel", "Whether tensor ranks split the norms' activations", "the trainer's usual"},
       plan.sequence_parallel);
  flag({"overlap_tensor", "Whether tensor collectives overlap their products", "the trainer's usual"},
       plan.overlap_tensor);
  flag({"overlap_data", "Whether gradient and weight collectives overlap the passes", "the trainer's usual"},
       plan.overlap_data);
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
  keys.count({"global_batch", "Sequences in a step", required}, job.global_batch);
  keys.choice({"precision", "Format of the matrix products"}, job.precision, precision_names());
  keys.named({"software", "The trainer and its switches", "`megatron-core`"}, base_is_a_key,
             [&](Keys& inner) { declare_trainer(inner, job.software); });
  declare_job_gpus(keys, job.gpus, cluster);
  keys.number({"tokens", "Tokens in the whole run; gives its length and its cost"}, workload.tokens, {1, 1e18});
  keys.optional({"lora", "Trains low-rank adapters beside frozen weights"}, job.lora, [](Keys& inner, Lora& lora) {
    inner.count({"rank", "Rank of each adapter"}, lora.rank, {1, 1 << 14});
  });
  keys.number({"expert_imbalance", "Tokens of the busiest expert rank over the mean"}, job.expert_imbalance, {1, 1000});

  keys.object_or_auto(
      {"plan", "How the job is spread over its GPUs; `auto` searches for the fastest that fits", "`auto`"},
      [&](Keys& inner) { declare_plan(inner, workload.plan); });
}

}  // namespace rackcast
