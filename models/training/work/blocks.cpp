#include "models/training/work/blocks.hpp"

#include <algorithm>

#include "models/training/work/layer_writer.hpp"

namespace rackcast::training {
namespace {

// Bytes that FSDP moves for a parameter, from the profiler's kernel tables. To gather: cast the shard, then copy the
// whole out of the collective's buffer. To reduce: pack the whole, then scale and copy the shard.
constexpr double shard_cast_bytes = 6;
constexpr double gather_copy_bytes = 4;
constexpr double reduce_pack_bytes = 6;
constexpr double reduce_copy_bytes = 8;

class BlockWriter {
 public:
  BlockWriter(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes)
      : setup_(setup), share_(share), shapes_(shapes), lag_(setup.lag_among(setup.job.gpus / share.plan.pipeline)) {}

  Work write(Block block, PassKind kind) const {
    WorkWriter out(setup_, shapes_);
    move_weights(out, block, kind);
    if (!block.is_layer()) {
      // The batch, the positions and the mask cost the host about as much as a layer, and so does the loss.
      out.launch(setup_.trainer.fitted.layer_host_time, kind.phase);
      // Each multi-token prediction layer passes through the shared head too.
      for (int pass = block == Block::head() ? setup_.job.mtp_layers + 1 : 0; pass > 0; --pass) predict(out, kind);
      if (block == Block::embedding()) embed(out, kind);
    } else {
      LayerWriter(setup_, share_, shapes_, out).write(block, kind);
    }
    return std::move(out).finish(lag_);
  }

 private:
  void embed(WorkWriter& out, PassKind kind) const {
    if (!kind.travels()) return;
    const bool forward = kind.forward();
    Linears linears(setup_, share_, out);
    const Transformer& model = setup_.job.model;
    if (model.patches) {
      const Linear patches{.rows = share_.tokens,
                           .inputs = static_cast<double>(model.patches->values_per_patch()),
                           .outputs = 1.0 * model.hidden,
                           .full_precision = true,
                           .is_table = true};
      linears.local(patches, Phase::forward);
      return;
    }
    out.stream(share_.tokens * model.hidden, forward ? 4 : 8, 3);
    if (forward) {
      out.exchange(Axis::tensor, linears.sum());
    } else if (share_.plan.sequence_parallel) {
      out.exchange(Axis::tensor, linears.gather(false));
    }
  }

  void predict(WorkWriter& out, PassKind kind) const {
    const Fusion& fusion = setup_.trainer.fusion;
    const double hidden = setup_.job.model.hidden;
    const std::array<Linear, 1> logits{{{.rows = share_.head_rows,
                                         .inputs = hidden,
                                         .outputs = share_.vocab,
                                         .full_precision = true,
                                         .is_table = true}}};
    if (kind.travels()) {
      out.stream(share_.norm_tokens * hidden, fusion.inner_norm, kind.phase, 1);
      out.stream(share_.head_rows * share_.vocab, fusion.loss, kind.phase, 4);
    }
    Linears(setup_, share_, out).column(logits, kind.phase);
  }

  // The copies that sharding and gradient accumulation make, as a mean over the step's micro-batches.
  void move_weights(WorkWriter& out, Block block, PassKind kind) const {
    const Operators& operators = setup_.operators;
    const Trainer& trainer = setup_.trainer;
    const Weights held = share_.held(block);
    const Weights trained = share_.trained(block);
    const auto count = static_cast<double>(share_.micro_batches);
    const auto per_micro_batch = [&](ShardPeriod period) { return 1 / share_.micro_batches_in(period); };
    Bytes streamed;
    const bool gathers_again = share_.gather_period == ShardPeriod::round && block.is_layer() && kind.travels();
    // Megatron gathers straight into its weights' buffer.
    const bool copies = share_.plan.zero == 3 && !trainer.master_weights;
    if (copies && block.is_layer() && kind.travels()) out.launch(trainer.fitted.shard_host_time, kind.phase);
    // On one rank, frozen weights are used where they lie.
    const double copied_out = (share_.dense_shards > 1 ? held : trained).total();
    if (copies && (kind.forward() || gathers_again)) {
      streamed += Bytes{share_.sharded(trained) * shard_cast_bytes + copied_out * gather_copy_bytes} *
                  per_micro_batch(share_.gather_period);
    }
    if (kind.finds_weight_gradients() && copies) {
      const double portion = per_micro_batch(share_.reduce_period);
      out.run(Part::elementwise, operators.strided({trained.total() * reduce_pack_bytes}) * portion);
      streamed += Bytes{share_.sharded(trained) * reduce_copy_bytes * portion};
    }
    if (kind.finds_weight_gradients() && !trainer.accumulates_in_product) {
      const bool on_shards = copies && share_.reduce_period == ShardPeriod::round;
      const double bytes = 2 * trainer.gradient_bytes + (on_shards ? trainer.gradient_bytes : share_.value_bytes);
      streamed += Bytes{(on_shards ? share_.sharded(trained) : trained.total()) * bytes * (count - 1) / count};
    }
    out.run(Part::elementwise, operators.stream(streamed, 8));
  }

  const JobSetup& setup_;
  const RankShare& share_;
  const AxisShapes& shapes_;
  double lag_;  // a stage keeps pace with its slowest GPU
};

}  // namespace

Blocks::Blocks(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes, const BlockCounts& used)
    : kinds_(pass_kinds(share.plan)) {
  const BlockWriter writer(setup, share, shapes);
  for (int place = 0; place < std::ssize(kinds_); ++place) places_[kinds_[place].index()] = place;
  works_.resize(static_cast<std::size_t>(std::bit_width(used.present)) * kinds_.size());
  least_times_.resize(works_.size());
  used.each([&](Block block, int /*count*/) {
    for (const PassKind kind : kinds_) works_[index(block, kind)] = writer.write(block, kind);
    least_[block.index] = least(
        block, [&](const Work& pass) { return least_times_[&pass - works_.data()] = training::least_time(pass); });
  });
}

Seconds Blocks::least_kernels(Block block) const {
  const Least kernels = least(block, exposed_kernels);
  return kernels.forward + kernels.backward;
}

Blocks::Least Blocks::least(const BlockCounts& counts) const {
  Least sum;
  counts.each([&](Block block, int count) {
    sum.forward += least_[block.index].forward * count;
    sum.input_gradient += least_[block.index].input_gradient * count;
    sum.backward += least_[block.index].backward * count;
  });
  return sum;
}

}  // namespace rackcast::training
