#include "models/training/blocks.hpp"

#include <algorithm>

#include "models/training/layer.hpp"

namespace rackcast::training {
namespace {

// Of the host's time for a layer.
constexpr double forward_host_share = 0.4;
// A dense layer's launches queue far ahead of the GPU. Routing makes the host wait for the GPU's token counts.
constexpr double dense_host_sharpness = 8;
constexpr double expert_host_sharpness = 3;

// Bytes that FSDP moves for a parameter, from the profiler's kernel tables. To gather: cast the shard, then copy the
// whole out of the collective's buffer. To reduce: pack the whole, then scale and copy the shard.
constexpr double shard_cast_bytes = 6;
constexpr double gather_copy_bytes = 4;
constexpr double reduce_pack_bytes = 6;
constexpr double reduce_copy_bytes = 8;

class BlockWriter {
 public:
  BlockWriter(const Setting& setting, const Shard& shard, const AxisShapes& shapes)
      : setting_(setting),
        shard_(shard),
        shapes_(shapes),
        linears_(setting, shard),
        lag_(setting.lag_among(setting.job.gpus / shard.plan.pipeline)) {}

  Work write(BlockKind kind, bool forward) const {
    WorkWriter out(setting_, shapes_);

    const bool with_experts = kind == BlockKind::expert_layer;
    Seconds host;
    move_weights(out, kind, forward);
    if (kind == BlockKind::embedding) {
      embed(out, forward);
    } else if (kind == BlockKind::head) {
      predict(out, forward);
    } else {
      const Layer layer(setting_, shard_, shapes_, with_experts);
      if (!forward) layer.recompute(out);
      forward ? layer.forward(out) : layer.backward(out);
      const bool twice = shard_.plan.recompute == Recompute::full;
      host = layer_host_time(with_experts) * (forward ? forward_host_share : (twice ? 1 : 1 - forward_host_share));
    }
    return std::move(out).finish(host, with_experts ? expert_host_sharpness : dense_host_sharpness, lag_);
  }

 private:
  Seconds layer_host_time(bool with_experts) const {
    const TrainerParameters& fitted = setting_.trainer.fitted;
    const Seconds split = setting_.job.software.compiled ? fitted.tensor_host_time : fitted.eager_tensor_host_time;
    const Seconds dense = fitted.layer_host_time + (shard_.plan.tensor > 1 ? split : Seconds{});
    if (!with_experts) return dense;
    const double local_experts = 1.0 * setting_.job.model.experts->count / shard_.plan.expert;
    return dense + fitted.expert_host_time + fitted.local_expert_host_time * local_experts;
  }

  void embed(WorkWriter& out, bool forward) const {
    const Transformer& model = setting_.job.model;
    if (model.patches) {
      const Linear patches{
          shard_.tokens, static_cast<double>(model.patches->values_per_patch()), 1.0 * model.hidden, 1, true, false};
      linears_.forward(out, patches);
      return;
    }
    out.stream(shard_.tokens * model.hidden, forward ? 4 : 8, 3);
    if (forward) {
      out.exchange(Axis::tensor, linears_.sum());
    } else if (shard_.plan.sequence_parallel) {
      out.exchange(Axis::tensor, linears_.gather(false));
    }
  }

  void predict(WorkWriter& out, bool forward) const {
    const Fusion& fusion = setting_.trainer.fusion;
    const double hidden = setting_.job.model.hidden;
    const std::array<Linear, 1> logits{{{shard_.head_rows, hidden, shard_.vocab, 1, true, false}}};
    out.stream(shard_.norm_tokens * hidden, forward ? 4 : 8, 1);
    out.stream(shard_.head_rows * shard_.vocab, forward ? fusion.loss.forward : fusion.loss.backward, 4);
    forward ? linears_.column_forward(out, logits) : linears_.column_backward(out, logits);
  }

  // The copies that sharding and gradient accumulation make, as a mean over the step's micro-batches.
  void move_weights(WorkWriter& out, BlockKind kind, bool forward) const {
    const Operators& operators = setting_.operators;
    const Trainer& trainer = setting_.trainer;
    const Weights held = shard_.held(kind);
    const Weights trained = shard_.trained(kind);
    const auto count = static_cast<double>(shard_.micro_batches);
    const auto per_micro_batch = [&](ShardPeriod period) {
      if (period == ShardPeriod::step) return 1 / count;
      return shard_.plan.virtual_stages > 1 ? 1 / std::min<double>(count, shard_.plan.pipeline) : 1;
    };
    Bytes streamed;
    const bool gathers_again =
        shard_.gather_period == ShardPeriod::round && kind != BlockKind::embedding && kind != BlockKind::head;
    // Megatron gathers straight into its weights' buffer.
    const bool copies = shard_.plan.zero == 3 && !trainer.master_weights;
    if (copies && (forward || gathers_again)) {
      streamed += Bytes{shard_.sharded(held) * shard_cast_bytes + held.total() * gather_copy_bytes} *
                  per_micro_batch(shard_.gather_period);
    }
    if (!forward && copies) {
      const double share = per_micro_batch(shard_.reduce_period);
      out.run(Part::elementwise, operators.strided({trained.total() * reduce_pack_bytes}) * share);
      streamed += Bytes{shard_.sharded(trained) * reduce_copy_bytes * share};
    }
    if (!forward && !trainer.accumulates_in_product) {
      const bool on_shards = copies && shard_.reduce_period == ShardPeriod::round;
      const double bytes = 2 * trainer.gradient_bytes + (on_shards ? trainer.gradient_bytes : shard_.value_bytes);
      streamed += Bytes{(on_shards ? shard_.sharded(trained) : trained.total()) * bytes * (count - 1) / count};
    }
    out.run(Part::elementwise, operators.stream(streamed, 8));
  }

  const Setting& setting_;
  const Shard& shard_;
  const AxisShapes& shapes_;
  Linears linears_;
  double lag_;  // a stage keeps pace with its slowest GPU
};

}  // namespace

Blocks::Blocks(const Setting& setting, const Shard& shard, const AxisShapes& shapes) {
  const BlockWriter writer(setting, shard, shapes);
  const Chunk whole = whole_model(setting.job.model);
  for (const BlockKind kind : every_block) {
    if (block_count(whole, kind) == 0) continue;
    for (const bool forward : {true, false}) {
      works_[index(kind, forward)] = writer.write(kind, forward);
      least_times_[index(kind, forward)] = training::least_time(work(kind, forward));
    }
  }
}

PartTimes optimizer_step(const Setting& setting, const Shard& shard, Weights held, Weights trained) {
  const Trainer& trainer = setting.trainer;
  Bytes moved{(shard.plan.zero == 0 ? trained.total() : shard.sharded(trained)) * trainer.fitted.optimizer_bytes};
  // Megatron's gradient buffer is cleared, and scaled before it is reduced.
  if (trainer.master_weights && shard.reduce_period == ShardPeriod::step) {
    moved += Bytes{trained.total() * 3 * trainer.gradient_bytes};
  }
  if (shard.narrow && trainer.keeps_narrow_weights && !setting.job.lora) {
    moved += Bytes{held.total() * trainer.fitted.cast_bytes};
  }
  PartTimes times;
  times[Part::optimizer] = setting.operators.stream(moved, 20);
  times[Part::host] = trainer.fitted.step_gap;
  return times;
}

}  // namespace rackcast::training
