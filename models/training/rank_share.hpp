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

// Ranks are numbered tensor first, then context, data and pipeline. `rank_order` says which GPU each stands on.
int gpu_of(const Plan& plan, int rank);
Group on_gpus(const Plan& plan, Group ranks);
// GPUs from a rank to the same replica's rank in the next stage.
int stage_stride(const Plan& plan);

// QLoRA: four bits, and a one-byte scale for 64 weights.
constexpr double quantized_weight_bytes = 0.5 + 1.0 / 64;

// Vision models use LayerNorm, and so does the generation with biases and a position table.
inline bool uses_layer_norm(const Transformer& model) { return model.patches || norm_parameters(model) > model.hidden; }

// How long gathered weights and unreduced gradients last.
enum class ShardPeriod { round, step };

// One rank's share of the job under a plan.
struct RankShare {
  RankShare(const Blueprint& blueprint, const Plan& job_plan);

  const layers::LayerSteps& steps(Block layer) const { return layers_[layer.type()].steps; }
  Weights held(Block block) const { return block.is_layer() ? layers_[block.type()].held : tables_[block.index]; }
  Weights trained(Block block) const;
  Weights held(const BlockCounts& counts) const;
  Weights quantized(const BlockCounts& counts) const;
  Weights trained(const BlockCounts& counts) const;

  // Values of a token between two layers.
  double stream_width() const { return 1.0 * job.model.hidden * job.model.residual_streams; }
  // That the busiest rank's experts take.
  double routed_rows(const layers::Routed& routed) const;
  // Under selective recomputation: a module, or else as PyTorch does, every second product.
  bool recomputes(RecomputedModule module) const;
  bool recomputes_products() const {
    return plan.recompute == Recompute::selective && plan.recompute_modules.empty() && trainer.recomputes_products;
  }
  // Of an activation that a narrow product takes, and of a weight as ZeRO gathers it.
  double narrow_bytes() const { return bytes_per_value(job.precision); }
  double gathered_bytes() const;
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
