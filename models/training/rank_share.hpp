#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/collectives/group_shape.hpp"
#include "models/training/blueprint.hpp"

namespace rackcast::training {

// The kinds of group that a rank belongs to. Weights are sharded within `shard` and copied across `replica`.
enum class Axis { tensor, context, expert, expert_tensor, shard, replica, expert_shard, expert_replica };
constexpr int axis_count = 8;

struct AxisLayout {
  int size = 1;
  int stride = 1;

  Group group_from(int first) const;
  // Those of the stage that has `ranks` ranks from `first`.
  std::vector<Group> groups(int first, int ranks) const;
};

AxisLayout axis_layout(const Plan& plan, Axis axis);

// How long gathered weights and unreduced gradients last.
enum class ShardPeriod { round, step };

// One rank's share of the job under a plan.
struct RankShare {
  RankShare(const Blueprint& blueprint, const Plan& job_plan);

  const layers::LayerSteps& steps(Block layer) const { return layers_[layer.type()].steps; }
  Weights held(Block block) const { return block.is_layer() ? layers_[block.type()].held : tables_[block.index]; }
  Weights trained(Block block) const;
  Weights held(const BlockCounts& counts) const;
  Weights trained(const BlockCounts& counts) const;

  // That the busiest rank's experts take.
  double routed_rows(const layers::Routed& routed) const;
  // Micro-batches that share one gather, or one reduction.
  double micro_batches_in(ShardPeriod period) const;

  // What is left to each rank once ZeRO has sharded them.
  double sharded(Weights weights) const { return weights.dense / dense_shards + weights.expert / expert_shards; }

  const TrainingJob& job;
  const Trainer& trainer;
  Plan plan;
  std::int64_t micro_batches;
  double tokens;       // of a micro-batch, on each rank of a tensor group
  double norm_tokens;  // of those, the ones that a rank normalises: its share under sequence parallelism
  double head_rows;    // a vision model classifies once a sample
  double value_bytes;  // of an activation
  bool narrow;         // products run in fp8 or fp4
  double vocab;
  double dense_shards, expert_shards;
  ShardPeriod gather_period, reduce_period;

 private:
  const std::vector<LayerShare>& layers_;
  std::array<Weights, 2> tables_;  // the embedding's and the head's
};

}  // namespace rackcast::training
