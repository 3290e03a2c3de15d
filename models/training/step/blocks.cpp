#include "models/training/step/blocks.hpp"

#include <algorithm>

#include "models/training/step/layer.hpp"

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
  BlockWriter(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes)
      : setup_(setup),
        share_(share),
        shapes_(shapes),
        linears_(setup, share),
        lag_(setup.lag_among(setup.job.gpus / share.plan.pipeline)) {}

  Work write(BlockKind kind, bool forward) const {
    WorkWriter out(setup_, shapes_);

    const bool with_experts = kind == BlockKind::expert_layer;
    Seconds host;
    move_weights(out, kind, forward);
    if (kind == BlockKind::embedding) {
      embed(out, forward);
    } else if (kind == BlockKind::head) {
      predict(out, forward);
    } else {
      const Layer layer(setup_, share_, shapes_, with_experts);
      if (!forward) layer.recompute(out);
      forward ? layer.forward(out) : layer.backward(out);
      const bool twice = share_.plan.recompute == Recompute::full;
      host = layer_host_time(with_experts) * (forward ? forward_host_share : (twice ? 1 : 1 - forward_host_share));
    }
    return std::move(out).finish(host, with_experts ? expert_host_sharpness : dense_host_sharpness, lag_);
  }

 private:
  Seconds layer_host_time(bool with_experts) const {
    const TrainerParameters& fitted = setup_.trainer.fitted;
    const Seconds split = setup_.job.software.compiled ? fitted.tensor_host_time : fitted.eager_tensor_host_time;
    const Seconds dense = fitted.layer_host_time + (share_.plan.tensor > 1 ? split : Seconds{});
    if (!with_experts) return dense;
    const double local_experts = 1.0 * setup_.job.model.experts->count / share_.plan.expert;
    return dense + fitted.expert_host_time + fitted.local_expert_host_time * local_experts;
  }

  void embed(WorkWriter& out, bool forward) const {
    const Transformer& model = setup_.job.model;
    if (model.patches) {
      const Linear patches{
          share_.tokens, static_cast<double>(model.patches->values_per_patch()), 1.0 * model.hidden, 1, true, false};
      linears_.forward(out, patches);
      return;
    }
    out.stream(share_.tokens * model.hidden, forward ? 4 : 8, 3);
    if (forward) {
      out.exchange(Axis::tensor, linears_.sum());
    } else if (share_.plan.sequence_parallel) {
      out.exchange(Axis::tensor, linears_.gather(false));
    }
  }

  void predict(WorkWriter& out, bool forward) const {
    const Fusion& fusion = setup_.trainer.fusion;
    const double hidden = setup_.job.model.hidden;
    const std::array<Linear, 1> logits{{{share_.head_rows, hidden, share_.vocab, 1, true, false}}};
    out.stream(share_.norm_tokens * hidden, forward ? 4 : 8, 1);
    out.stream(share_.head_rows * share_.vocab, forward ? fusion.loss.forward : fusion.loss.backward, 4);
    forward ? linears_.column_forward(out, logits) : linears_.column_backward(out, logits);
  }

  // The copies that sharding and gradient accumulation make, as a mean over the step's micro-batches.
  void move_weights(WorkWriter& out, BlockKind kind, bool forward) const {
    const Operators& operators = setup_.operators;
    const Trainer& trainer = setup_.trainer;
    const Weights held = share_.held(kind);
    const Weights trained = share_.trained(kind);
    const auto count = static_cast<double>(share_.micro_batches);
    const auto per_micro_batch = [&](ShardPeriod period) {
      if (period == ShardPeriod::step) return 1 / count;
      return share_.plan.virtual_stages > 1 ? 1 / std::min<double>(count, share_.plan.pipeline) : 1;
    };
    Bytes streamed;
    const bool gathers_again =
        share_.gather_period == ShardPeriod::round && kind != BlockKind::embedding && kind != BlockKind::head;
    // Megatron gathers straight into its weights' buffer.
    const bool copies = share_.plan.zero == 3 && !trainer.master_weights;
    if (copies && (forward || gathers_again)) {
      streamed += Bytes{share_.sharded(held) * shard_cast_bytes + held.total() * gather_copy_bytes} *
                  per_micro_batch(share_.gather_period);
    }
    if (!forward && copies) {
      const double portion = per_micro_batch(share_.reduce_period);
      out.run(Part::elementwise, operators.strided({trained.total() * reduce_pack_bytes}) * portion);
      streamed += Bytes{share_.sharded(trained) * reduce_copy_bytes * portion};
    }
    if (!forward && !trainer.accumulates_in_product) {
      const bool on_shards = copies && share_.reduce_period == ShardPeriod::round;
      const double bytes = 2 * trainer.gradient_bytes + (on_shards ? trainer.gradient_bytes : share_.value_bytes);
      streamed += Bytes{(on_shards ? share_.sharded(trained) : trained.total()) * bytes * (count - 1) / count};
    }
    out.run(Part::elementwise, operators.stream(streamed, 8));
  }

  const JobSetup& setup_;
  const RankShare& share_;
  const AxisShapes& shapes_;
  Linears linears_;
  double lag_;  // a stage keeps pace with its slowest GPU
};

}  // namespace

Blocks::Blocks(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes) {
  const BlockWriter writer(setup, share, shapes);
  const Chunk whole = whole_model(setup.job.model);
  for (const BlockKind kind : every_block) {
    if (block_count(whole, kind) == 0) continue;
    for (const bool forward : {true, false}) {
      works_[index(kind, forward)] = writer.write(kind, forward);
      least_times_[index(kind, forward)] = training::least_time(work(kind, forward));
    }
  }
}

PartTimes optimizer_step(const JobSetup& setup, const RankShare& share, Weights held, Weights trained) {
  const Trainer& trainer = setup.trainer;
  Bytes moved{(share.plan.zero == 0 ? trained.total() : share.sharded(trained)) * trainer.fitted.optimizer_bytes};
  // Megatron's gradient buffer is cleared, and scaled before it is reduced.
  if (trainer.master_weights && share.reduce_period == ShardPeriod::step) {
    moved += Bytes{trained.total() * 3 * trainer.gradient_bytes};
  }
  if (share.narrow && trainer.keeps_narrow_weights && !setup.job.lora) {
    moved += Bytes{held.total() * trainer.fitted.cast_bytes};
  }
  PartTimes times;
  times[Part::optimizer] = setup.operators.stream(moved, 20);
  times[Part::host] = trainer.fitted.step_gap;
  return times;
}

}  // namespace rackcast::training
