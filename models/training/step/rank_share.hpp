#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/collectives/group_shape.hpp"
#include "models/training/schedule/schedule.hpp"
#include "models/training/trainer.hpp"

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

// The units that a model is made of, in the order of a forward pass.
enum class BlockKind { embedding, dense_layer, expert_layer, head };
constexpr std::array every_block{BlockKind::embedding, BlockKind::dense_layer, BlockKind::expert_layer,
                                 BlockKind::head};

int block_count(const Chunk& chunk, BlockKind kind);

// Parameters that one rank computes with, before ZeRO shards them.
struct Weights {
  double dense = 0, expert = 0;

  double total() const { return dense + expert; }
  Weights& operator+=(Weights other) { return *this = {dense + other.dense, expert + other.expert}; }
  friend Weights operator*(Weights weights, double count) { return {weights.dense * count, weights.expert * count}; }
};

// How long gathered weights and unreduced gradients last.
enum class ShardPeriod { round, step };

// One rank's share of the job under a plan.
struct RankShare {
  RankShare(const TrainingJob& whole_job, const Trainer& software, const Plan& job_plan);

  const Weights& held(BlockKind kind) const { return held_[static_cast<int>(kind)]; }
  const Weights& trained(BlockKind kind) const { return trained_[static_cast<int>(kind)]; }
  Weights held(const Chunk& chunk) const;
  Weights trained(const Chunk& chunk) const;
  // What is left to each rank once ZeRO has sharded them.
  double sharded(Weights weights) const { return weights.dense / dense_shards + weights.expert / expert_shards; }

  const TrainingJob& job;
  const Trainer& trainer;
  Plan plan;
  std::int64_t micro_batches;
  double tokens;       // of a micro-batch, on each rank of a tensor group
  double norm_tokens;  // of those, the ones that a rank normalises: its share under sequence parallelism
  double routed_rows;  // that the busiest rank's experts take
  double head_rows;    // a vision model classifies once a sample
  double value_bytes;  // of an activation
  bool narrow;         // products run in fp8 or fp4
  double heads, kv_heads, vocab;
  double dense_shards, expert_shards;
  ShardPeriod gather_period, reduce_period;

 private:
  std::array<Weights, every_block.size()> held_, trained_;
};

}  // namespace rackcast::training
