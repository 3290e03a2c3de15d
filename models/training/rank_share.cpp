#include "models/training/rank_share.hpp"

#include <algorithm>
#include <numeric>

#include "sim/arithmetic.hpp"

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

double RankShare::routed_rows(const layers::Routed& routed) const {
  return tokens / plan.tensor * routed.active * plan.expert_tensor *
         std::min<double>(plan.expert, job.expert_imbalance);
}

double RankShare::micro_batches_in(ShardPeriod period) const {
  return static_cast<double>(period == ShardPeriod::step ? micro_batches
                                                         : schedule_kind(plan).round_length(plan, micro_batches));
}

}  // namespace rackcast::training
