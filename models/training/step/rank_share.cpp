#include "models/training/step/rank_share.hpp"

#include <algorithm>
#include <numeric>

#include "sim/arithmetic.hpp"

namespace rackcast::training {
namespace {

constexpr int vocab_multiple = 128;

// Each adapted matrix gains rank x (inputs + outputs) parameters.
double adapter_parameters(const Transformer& model, int rank, int ffn_width) {
  const double attention =
      4.0 * model.hidden + 1.0 * (model.heads + model.kv_heads) * (model.qk_head_dim() + model.v_head_dim());
  return rank * (attention + (ffn_width > 0 ? (model.gated_mlp ? 3.0 : 2.0) * (model.hidden + ffn_width) : 0));
}

}  // namespace

Group AxisLayout::group_from(int first) const {
  Group group(size);
  for (int member = 0; member < size; ++member) group[member] = first + member * stride;
  return group;
}

std::vector<Group> AxisLayout::groups(int first, int ranks) const {
  std::vector<Group> all;
  all.reserve(ranks / size);
  for (int block = 0; block < ranks; block += size * stride) {
    for (int offset = 0; offset < stride; ++offset) all.push_back(group_from(first + block + offset));
  }
  return all;
}

AxisLayout axis_layout(const Plan& plan, Axis axis) {
  const int data_ranks = plan.data * plan.context;
  const int shards = plan.zero == 0 ? data_ranks : plan.shard_group;
  const int expert_ranks = plan.expert * plan.expert_tensor;
  const int expert_copies = data_ranks * plan.tensor / expert_ranks;
  const int expert_replicas = std::gcd(expert_copies, data_ranks / shards);
  switch (axis) {
    case Axis::tensor:
      return {plan.tensor, 1};
    case Axis::context:
      return {plan.context, plan.tensor};
    case Axis::expert:
      return {plan.expert, plan.expert_tensor};
    case Axis::expert_tensor:
      return {plan.expert_tensor, 1};
    case Axis::shard:
      return {shards, plan.tensor};
    case Axis::replica:
      return {data_ranks / shards, plan.tensor * shards};
    case Axis::expert_shard:
      return {expert_copies / expert_replicas, expert_ranks};
    default:
      return {expert_replicas, expert_ranks * (expert_copies / expert_replicas)};
  }
}

int block_count(const Chunk& chunk, BlockKind kind) {
  switch (kind) {
    case BlockKind::embedding:
      return chunk.embedding ? 1 : 0;
    case BlockKind::dense_layer:
      return chunk.dense_layers;
    case BlockKind::expert_layer:
      return chunk.expert_layers;
    default:
      return chunk.head ? 1 : 0;
  }
}

RankShare::RankShare(const TrainingJob& whole_job, const Trainer& software, const Plan& job_plan)
    : job(whole_job),
      trainer(software),
      plan(job_plan),
      micro_batches(job.global_batch / plan.data / plan.micro_batch),
      tokens(static_cast<double>(job.sequence_length) * plan.micro_batch / plan.context),
      norm_tokens(tokens / (plan.sequence_parallel ? plan.tensor : 1)),
      routed_rows(job.model.experts ? tokens / plan.tensor * job.model.experts->active * plan.expert_tensor *
                                          std::min<double>(plan.expert, job.expert_imbalance)
                                    : 0),
      head_rows(job.model.patches ? plan.micro_batch : tokens),
      value_bytes(bytes_per_activation(job.precision)),
      narrow(bytes_per_value(job.precision) < 2),
      heads(static_cast<double>(job.model.heads) / plan.tensor),
      kv_heads(job.model.latent_attention ? heads : divide_up(job.model.kv_heads, plan.tensor)),
      vocab(divide_up(job.model.vocab, vocab_multiple * plan.tensor) * vocab_multiple),
      dense_shards(axis_layout(plan, Axis::shard).size),
      expert_shards(axis_layout(plan, Axis::expert_shard).size) {
  const bool once = trainer.shards_once_in_pipelines && plan.pipeline > 1;
  gather_period = plan.zero == 3 && !once ? ShardPeriod::round : ShardPeriod::step;
  reduce_period = plan.zero >= 2 && !once ? ShardPeriod::round : ShardPeriod::step;

  const Transformer& model = job.model;
  const double tensor = plan.tensor;
  // Key-value heads fewer than the tensor ranks are copied.
  const double copied =
      model.latent_attention ? 0 : 2.0 * model.hidden * model.head_dim * (kv_heads - model.kv_heads / tensor);
  const double common = attention_parameters(model) / tensor + copied + norm_parameters(model);
  const double table = vocab * model.hidden;
  const double input = model.patches ? static_cast<double>(model.patches->values_per_patch() * model.hidden) : table;
  Weights expert_layer;
  if (const auto& experts = model.experts) {
    const double one = feed_forward_parameters(model, experts->ffn_hidden);
    expert_layer = {common + router_parameters(model) + experts->shared * one / tensor,
                    one * experts->count / plan.expert / plan.expert_tensor};
  }
  // Tied tables are one tensor, unless a pipeline parts them.
  held_ = {Weights{input + 1.0 * model.learned_positions * model.hidden},
           Weights{common + feed_forward_parameters(model, model.ffn_hidden) / tensor}, expert_layer,
           Weights{model.tied_embeddings && plan.pipeline == 1 && !model.patches ? 0 : table}};
  trained_ = held_;
  if (job.lora) {
    trained_ = {Weights{}, Weights{adapter_parameters(model, job.lora->rank, model.ffn_hidden) / tensor},
                Weights{adapter_parameters(model, job.lora->rank, 0) / tensor}, Weights{}};
  }
}

Weights RankShare::held(const Chunk& chunk) const {
  Weights sum;
  for (const BlockKind kind : every_block) sum += held(kind) * block_count(chunk, kind);
  return sum;
}

Weights RankShare::trained(const Chunk& chunk) const {
  Weights sum;
  for (const BlockKind kind : every_block) sum += trained(kind) * block_count(chunk, kind);
  return sum;
}

}  // namespace rackcast::training
