#include "models/training/memory/memory.hpp"

#include <algorithm>
#include <utility>

namespace rackcast::training {
namespace {

constexpr double allocator_slack = 0.06;
constexpr Bytes cuda_and_nccl = gibibytes(2);
constexpr double adam_moment_bytes = 8;
constexpr double fp32_bytes = 4;

// What one layer keeps of one micro-batch for its backward pass.
struct LayerActivations {
  Bytes all;
  Bytes kept;     // after recomputation has dropped its part
  Bytes scratch;  // gradients in flight while it runs backward
};

LayerActivations layer_activations(const RankShare& share, bool with_experts) {
  const Transformer& model = share.job.model;
  const Trainer& trainer = share.trainer;
  const Plan& plan = share.plan;
  const auto values = [&](double count) { return Bytes{count * share.value_bytes}; };

  const Bytes stream = values(share.norm_tokens * model.hidden);
  // Without gathering them again in backward, the projections' inputs are kept whole.
  const Bytes inputs = values(2 * (trainer.overlaps_input_gradient ? share.norm_tokens : share.tokens) * model.hidden);
  const Bytes masks{trainer.dropout ? 2 * share.norm_tokens * model.hidden : 0};
  const Bytes heads =
      values(share.tokens * (share.heads + share.kv_heads) * (model.qk_head_dim() + model.v_head_dim()));
  const double score_count = trainer.attention == AttentionKernel::unfused
                                 ? share.tokens * share.heads * static_cast<double>(share.job.sequence_length)
                                 : 0;
  const Bytes scores{score_count * (trainer.dropout ? 2 * share.value_bytes + 1 : share.value_bytes)};

  Bytes wide = values(share.tokens * model.ffn_hidden / plan.tensor);
  Bytes routed;
  if (with_experts) {
    wide = values(model.experts->ffn_hidden *
                  (share.routed_rows / plan.expert_tensor + share.tokens * model.experts->shared / plan.tensor));
    routed = values(share.routed_rows * model.hidden);
  }
  const Bytes all =
      stream * 2 + inputs + masks + heads + scores + routed + wide * (model.gated_mlp ? trainer.fusion.kept_gated : 2);

  Bytes kept = all;
  if (plan.recompute == Recompute::full) kept = stream;
  if (plan.recompute == Recompute::selective) {
    kept = trainer.recomputes_products ? stream * 2 + heads + wide : all - scores;
  }
  return {all, kept, wide * 2 + values(2 * share.tokens * model.hidden + 2 * score_count)};
}

struct StageContents {
  Weights held, trained;
  double largest_chunk = 0;
  Bytes activations;  // of one micro-batch, over the stage's chunks
  bool embedding = false, head = false;
};

void add_model_state(TrainingMemory& memory, const RankShare& share, const StageContents& stage) {
  const Trainer& trainer = share.trainer;
  const Plan& plan = share.plan;
  const bool mixed = share.value_bytes == 2;
  const bool master = mixed && trainer.master_weights;
  const bool cast_for_use = mixed && !master && !share.job.lora;
  const auto kept = [&](Weights weights, bool sharded) { return sharded ? share.sharded(weights) : weights.total(); };

  // Whole blocks that are live beside the shards: the one at work, the next, and the tables.
  const double layer =
      std::max(share.held(BlockKind::dense_layer).total(), share.held(BlockKind::expert_layer).total());
  const double embedding = stage.embedding ? share.held(BlockKind::embedding).total() : 0;
  const double head = stage.head ? share.held(BlockKind::head).total() : 0;
  const double live = std::min(stage.held.total(),
                               plan.virtual_stages > 1 ? stage.largest_chunk + layer : 2 * layer + embedding + head);

  const bool weights_sharded = plan.zero == 3 && (cast_for_use || share.gather_period == ShardPeriod::round);
  memory.weights = {kept(stage.held, weights_sharded) * (cast_for_use ? fp32_bytes : share.value_bytes)};
  if (cast_for_use || (weights_sharded && share.dense_shards > 1)) {
    memory.weights +=
        Bytes{(share.gather_period == ShardPeriod::round ? live : stage.held.total()) * share.value_bytes};
  }
  if (share.narrow && trainer.keeps_narrow_weights && plan.zero < 3) {
    // The fp8 copy takes the 16-bit one's place, and is kept in both orientations.
    memory.weights *= bytes_per_value(share.job.precision);
  }

  const double gradient_bytes = mixed ? trainer.gradient_bytes : fp32_bytes;
  const bool gradients_sharded = share.reduce_period == ShardPeriod::round;
  memory.gradients = {kept(stage.trained, gradients_sharded) * gradient_bytes};
  if (gradients_sharded && share.dense_shards > 1) {
    memory.gradients +=
        Bytes{std::min(stage.trained.total(), plan.virtual_stages > 1 ? stage.largest_chunk : layer) * gradient_bytes};
  }
  memory.gradients += Bytes{kept(stage.trained, gradients_sharded) * trainer.spare_gradient_bytes};
  if (!trainer.accumulates_in_product && trainer.master_weights && !share.job.lora) {
    // A table's new gradient stands whole before it is added to the one kept.
    memory.gradients += Bytes{std::max(embedding, head) * share.value_bytes};
  }
  if (cast_for_use && plan.zero == 3 && share.dense_shards > 1) {
    // FSDP gathers into a buffer that it copies from, and packs gradients into another for their reduction.
    const double unit = std::max({layer, embedding, head});
    memory.weights += Bytes{unit * share.value_bytes};
    memory.gradients += Bytes{unit * share.value_bytes};
  }
  const double copies = (master ? 1 : 0) + (master && trainer.copies_gradient_shard ? 1 : 0);
  memory.optimizer = Bytes{kept(stage.trained, plan.zero >= 1) * (adam_moment_bytes + copies * fp32_bytes)} +
                     gibibytes(trainer.fitted.buffer_gibibytes);
}

}  // namespace

Bytes usable_memory(Bytes capacity) { return capacity * (1 - allocator_slack) - std::min(cuda_and_nccl, capacity / 8); }

Bytes checkpoint_size(const RankShare& share) {
  const Transformer& model = share.job.model;
  const double parameters =
      share.job.lora ? share.trained(whole_model(model)).total() * share.plan.tensor : total_parameters(model);
  return {parameters * (fp32_bytes + adam_moment_bytes)};
}

TrainingMemory peak_memory(const RankShare& share, std::span<const Chunk> chunks, Bytes capacity) {
  const Plan& plan = share.plan;
  const Transformer& model = share.job.model;
  const LayerActivations dense =
      model.expert_layers() < model.layers ? layer_activations(share, false) : LayerActivations{};
  const LayerActivations expert = model.experts ? layer_activations(share, true) : LayerActivations{};
  const Bytes running = std::max(dense.all - dense.kept + dense.scratch, expert.all - expert.kept + expert.scratch);
  const Fusion& fusion = share.trainer.fusion;
  const Bytes logits{share.head_rows * share.vocab *
                     (fusion.kept_logit_bytes + (plan.tensor > 1 ? fusion.split_logit_bytes : 0))};

  const bool keeps_output = share.trainer.keeps_stage_outputs && plan.pipeline > 1;
  const Bytes output{keeps_output ? share.norm_tokens * model.hidden * share.value_bytes : 0};
  TrainingMemory fullest;
  Chunk before;
  for (int index = 0; index < plan.pipeline; ++index) {
    StageContents stage{.embedding = index == 0, .head = index == plan.pipeline - 1};
    Chunk all{.embedding = stage.embedding, .head = stage.head};
    for (std::size_t at = index; at < chunks.size(); at += plan.pipeline) {
      const Chunk& chunk = chunks[at];
      all.dense_layers += chunk.dense_layers;
      all.expert_layers += chunk.expert_layers;
      if (at == static_cast<std::size_t>(index) || chunk != chunks[at - plan.pipeline]) {
        stage.largest_chunk = std::max(stage.largest_chunk, share.held(chunk).total());
      }
    }
    // A later stage has fewer micro-batches in flight than one just like it.
    if (std::exchange(before, all) == all && index > 0) continue;
    stage.held = share.held(all);
    stage.trained = share.trained(all);
    stage.activations = dense.kept * all.dense_layers + expert.kept * all.expert_layers + output * plan.virtual_stages;
    TrainingMemory memory{.capacity = capacity};
    add_model_state(memory, share, stage);
    const std::int64_t in_flight =
        std::min(warm_up_passes(plan, index, share.micro_batches) + 1, share.micro_batches * plan.virtual_stages);
    memory.activations = stage.activations * (static_cast<double>(in_flight) / plan.virtual_stages) +
                         std::max(running, stage.head ? logits : Bytes{});
    // PyTorch frees gradients between steps, so with one micro-batch they appear only as the activations go.
    if (share.micro_batches == 1 && !share.trainer.master_weights) {
      if (memory.activations > memory.gradients + running) {
        memory.gradients = {};
      } else {
        memory.activations = running;
      }
    }
    if (memory.peak() > fullest.peak()) fullest = memory;
  }
  fullest.fits = fullest.peak() <= usable_memory(capacity);
  return fullest;
}

}  // namespace rackcast::training
