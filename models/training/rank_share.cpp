#include "models/training/rank_share.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/arithmetic.hpp"
#include "sim/random.hpp"

namespace rackcast::training {
namespace {

constexpr int vocab_multiple = 128;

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

int stage_stride(const Plan& plan) {
  const int replica = plan.tensor * plan.context;
  if (plan.rank_order == RankOrder::data_first) return replica * plan.data;
  return std::lcm(replica, plan.expert * plan.expert_tensor);
}

int gpu_of(const Plan& plan, int rank) {
  if (plan.rank_order == RankOrder::data_first) return rank;
  const int stride = stage_stride(plan);
  const int stage_ranks = plan.tensor * plan.context * plan.data;
  return (rank % stage_ranks / stride * plan.pipeline + rank / stage_ranks) * stride + rank % stride;
}

Group on_gpus(const Plan& plan, Group ranks) {
  if (plan.rank_order == RankOrder::data_first) return ranks;
  for (int& rank : ranks) rank = gpu_of(plan, rank);
  return ranks;
}

RankShare::RankShare(const Blueprint& blueprint, const Plan& job_plan)
    : job(blueprint.job),
      trainer(blueprint.trainer),
      plan(job_plan),
      micro_batches(blueprint.micro_batches(plan)),
      tokens(static_cast<double>(job.sequence_length) * plan.micro_batch / plan.context),
      norm_tokens(tokens / (plan.sequence_parallel ? plan.tensor : 1)),
      head_rows(job.model.patches ? plan.micro_batch : tokens),
      value_bytes(bytes_per_activation(job.precision)),
      narrow(bytes_per_value(job.precision) < 2),
      vocab(divide_up(job.model.vocab, vocab_multiple * plan.tensor) * vocab_multiple),
      dense_shards(axis_layout(plan, Axis::shard).size),
      expert_shards(axis_layout(plan, Axis::expert_shard).size),
      layers_(blueprint.layers(plan)) {
  const bool once = trainer.shards_once_in_pipelines && plan.pipeline > 1;
  gather_period = plan.zero == 3 && !once ? ShardPeriod::round : ShardPeriod::step;
  reduce_period = plan.zero >= 2 && !once ? ShardPeriod::round : ShardPeriod::step;

  const Transformer& model = job.model;
  const double table = vocab * model.hidden;
  const double input = model.patches ? static_cast<double>(model.patches->values_per_patch() * model.hidden) : table;
  // Tied tables are one tensor, unless a pipeline parts them.
  tables_ = {Weights{input + 1.0 * model.learned_positions * model.hidden},
             Weights{model.tied_embeddings && plan.pipeline == 1 && !model.patches ? 0 : table}};
  // Multi-token prediction embeds the following tokens, so the last stage has that table too.
  if (job.mtp_layers > 0 && plan.pipeline > 1 && !model.tied_embeddings) tables_[1] += Weights{input};
}

Weights RankShare::trained(Block block) const {
  if (block.is_layer()) return layers_[block.type()].trained;
  return job.lora ? Weights{} : tables_[block.index];
}

Weights RankShare::held(const BlockCounts& counts) const {
  Weights sum;
  counts.each([&](Block block, int count) { sum += held(block) * count; });
  return sum;
}

Weights RankShare::trained(const BlockCounts& counts) const {
  Weights sum;
  counts.each([&](Block block, int count) { sum += trained(block) * count; });
  return sum;
}

Weights RankShare::quantized(const BlockCounts& counts) const {
  Weights sum;
  counts.each([&](Block block, int count) {
    if (block.is_layer()) sum += layers_[block.type()].quantized * count;
  });
  return sum;
}

double RankShare::gathered_bytes() const {
  if (job.lora) return job.lora->quantized_base && plan.zero == 3 ? quantized_weight_bytes : value_bytes;
  return trainer.gathers_narrow_weights ? 1 : value_bytes;
}

double RankShare::routed_rows(const layers::Routed& routed) const {
  double imbalance = job.expert_imbalance;
  // A rank's experts average out their own skews, and all ranks wait for the one with the most tokens.
  if (trainer.router_skew > 0) {
    imbalance *= 1 + trainer.router_skew / std::sqrt(routed.local) * expected_largest(plan.expert);
  }
  return tokens / plan.tensor * routed.active * plan.expert_tensor * std::min<double>(plan.expert, imbalance);
}

bool RankShare::recomputes(RecomputedModule module) const {
  if (plan.recompute != Recompute::selective) return false;
  if (!plan.recompute_modules.empty()) return plan.recompute_modules.has(module);
  return module == RecomputedModule::attention_core && !trainer.recomputes_products;
}

double RankShare::micro_batches_in(ShardPeriod period) const {
  return static_cast<double>(period == ShardPeriod::step ? micro_batches
                                                         : schedule_kind(plan).round_length(plan, micro_batches));
}

}  // namespace rackcast::training
