#include "models/training/memory/memory.hpp"

#include <algorithm>
#include <utility>

namespace rackcast::training {
namespace {

constexpr double allocator_slack = 0.06;
constexpr Bytes cuda_and_nccl = gibibytes(2);
constexpr double fp32_bytes = 4;

// Adam has two moments, in fp32 or bf16, and Muon one in fp32.
double moment_bytes(const TrainingJob& job) { return job.software.optimizer == Optimizer::adam ? 8 : 4; }

struct StageContents {
  Weights held, trained, quantized;
  double largest_chunk = 0, largest_layer = 0;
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
  const double layer = stage.largest_layer;
  const double embedding = stage.embedding ? share.held(Block::embedding()).total() : 0;
  const double head = stage.head ? share.held(Block::head()).total() : 0;
  const double live = std::min(stage.held.total(),
                               plan.virtual_stages > 1 ? stage.largest_chunk + layer : 2 * layer + embedding + head);

  const bool weights_sharded = plan.zero == 3 && (cast_for_use || share.gather_period == ShardPeriod::round);
  memory.weights = {kept(stage.held, weights_sharded) * (cast_for_use ? fp32_bytes : share.value_bytes)};
  if (cast_for_use || (weights_sharded && share.dense_shards > 1)) {
    memory.weights +=
        Bytes{(share.gather_period == ShardPeriod::round ? live : stage.held.total()) * share.value_bytes};
  }
  if (stage.quantized.total() > 0) {
    // One matrix at a time is unpacked for its product.
    memory.weights += Bytes{kept(stage.quantized, weights_sharded) * (quantized_weight_bytes - share.value_bytes) +
                            layer * share.value_bytes / 3};
  } else if (share.narrow && trainer.keeps_narrow_weights && !weights_sharded) {
    // The tables stay in 16 bits. Frozen matrices are cast once, and trained ones are kept in both orientations.
    const double matrices = stage.held.total() - embedding - head;
    const bool replaced = trainer.narrow_weights || share.job.lora;
    memory.weights +=
        Bytes{matrices * ((share.job.lora ? 1 : 2) * share.narrow_bytes() - (replaced ? share.value_bytes : 0))};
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
  // Adapters beside 16-bit weights are kept in fp32.
  const double copies =
      (master || (mixed && share.job.lora) ? 1 : 0) + (master && trainer.copies_gradient_shard ? 1 : 0);
  const double state = plan.offload.has(Offloaded::optimizer) ? 0 : moment_bytes(share.job) + copies * fp32_bytes;
  memory.optimizer = Bytes{kept(stage.trained, plan.zero >= 1) * state} + gibibytes(trainer.fitted.buffer_gibibytes);
}

template <class Saved>
TrainingMemory fullest_stage(const RankShare& share, const PipelineLayout& layout, Bytes capacity, int first, int end,
                             Saved saved_by) {
  const Plan& plan = share.plan;
  std::array<Bytes, Block::most> kept;
  Bytes running;
  double largest_layer = 0;
  layout.whole.each([&](Block block, int /*count*/) {
    if (!block.is_layer()) return;
    const LayerActivations layer = saved_by(block);
    kept[block.index] = layer.kept;
    // The next layer's offloaded tensors come back while this one runs.
    running = std::max(running, layer.all - layer.kept + layer.offloaded + layer.scratch);
    largest_layer = std::max(largest_layer, share.held(block).total());
  });
  const Fusion& fusion = share.trainer.fusion;
  const Bytes logits{share.head_rows * share.vocab * (1 + share.job.mtp_layers) *
                     (fusion.kept_logit_bytes + (plan.tensor > 1 ? fusion.split_logit_bytes : 0))};

  const bool keeps_output = share.trainer.keeps_stage_outputs && plan.pipeline > 1;
  const Bytes output{keeps_output ? share.norm_tokens * share.stream_width() * share.value_bytes : 0};
  TrainingMemory fullest;
  const Schedule& schedule = layout.schedule;
  for (int index = first; index < end; ++index) {
    const BlockCounts& all = layout.stages[index];
    if (index > first && all == layout.stages[index - 1] &&
        schedule.most_held(index) <= schedule.most_held(index - 1)) {
      continue;
    }
    StageContents stage{.held = share.held(all),
                        .trained = share.trained(all),
                        .quantized = share.quantized(all),
                        .largest_layer = largest_layer,
                        .activations = output * plan.virtual_stages,
                        .embedding = all[Block::embedding()] > 0,
                        .head = all[Block::head()] > 0};
    for (const BlockCounts& chunk : layout.unlike_chunks[index]) {
      stage.largest_chunk = std::max(stage.largest_chunk, share.held(chunk).total());
    }
    all.each([&](Block block, int count) { stage.activations += kept[block.index] * count; });
    TrainingMemory memory{.capacity = capacity};
    add_model_state(memory, share, stage);
    memory.activations = stage.activations * (1.0 * schedule.most_held(index) / plan.virtual_stages) +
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

}  // namespace

Bytes usable_memory(Bytes capacity) { return capacity * (1 - allocator_slack) - std::min(cuda_and_nccl, capacity / 8); }

Bytes checkpoint_size(const RankShare& share, const PipelineLayout& layout) {
  const Transformer& model = share.job.model;
  const double parameters =
      share.job.lora ? share.trained(layout.whole).total() * share.plan.tensor : total_parameters(model);
  return {parameters * (fp32_bytes + moment_bytes(share.job))};
}

TrainingMemory peak_memory(const RankShare& share, const PipelineLayout& layout, Bytes capacity) {
  return peak_memory(share, layout, capacity, 0, share.plan.pipeline);
}

TrainingMemory peak_memory(const RankShare& share, const PipelineLayout& layout, Bytes capacity,
                           std::span<const LayerActivations> activations) {
  return fullest_stage(share, layout, capacity, 0, share.plan.pipeline,
                       [&](Block block) { return activations[block.index]; });
}

TrainingMemory peak_memory(const RankShare& share, const PipelineLayout& layout, Bytes capacity, int first, int end) {
  return fullest_stage(share, layout, capacity, first, end,
                       [&](Block block) { return layer_activations(share, block); });
}

}  // namespace rackcast::training
