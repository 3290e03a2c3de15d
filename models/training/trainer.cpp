#include "models/training/trainer.hpp"

#include <algorithm>
#include <array>

#include "models/parameter_table.hpp"

namespace rackcast {
namespace {

// PyTorch's two follow its profiler's kernel tables, from an H200 under release 2.11. The Megatron ones are counted
// from the kernels that Transformer Engine and Apex run.
constexpr Fusion eager_kernels{{23, 63}, {20, 20}, true, {10, 18}, {5.5, 8}, {22, 28}, 4, 12};
constexpr Fusion compiled_kernels{{18, 38}, {4.5, 4.5}, false, {6, 12}, {5.5, 8}, {4, 6}, 3, 4};
constexpr Fusion transformer_engine_kernels{{20, 28}, {4.5, 4.5}, false, {6, 10}, {4, 6}, {8, 6}, 3, 4};
constexpr Fusion apex_kernels{{22, 46}, {4, 8}, false, {10, 18}, {4, 8}, {38, 14}, 4, 8};
// Eager PyTorch with the FlashAttention package's rotary and loss kernels.
constexpr Fusion flash_package_kernels{{23, 45}, {4.5, 4.5}, false, {10, 18}, {5.5, 8}, {8, 8}, 4, 6};

Trainer megatron_core() {
  return {.fusion = transformer_engine_kernels,
          .attention = AttentionKernel::tuned,
          .usual_sequence_parallel = true,
          .usual_overlap_tensor = true,
          .usual_overlap_data = true,
          .reduced_bytes = 2,
          .accumulates_in_product = true,
          .overlaps_input_gradient = true,
          .sends = Sends::overlapped_if_interleaved,
          .dispatches_once = true,
          .keeps_narrow_weights = true,
          .gathers_narrow = true};
}

Trainer early_megatron() {
  return {.fusion = apex_kernels,
          .usual_zero = 0,
          .gradient_bytes = 2,
          .reduced_bytes = 2,
          .splits_sends = true,
          .dropout = true,
          .keeps_stage_outputs = true};
}

Trainer megatron_deepspeed() {
  Trainer trainer = early_megatron();
  trainer.usual_zero = 1;
  trainer.reduces_whole_gradients = true;
  trainer.widens_bf16_gradients = true;
  trainer.copies_gradient_shard = true;
  return trainer;
}

Trainer pytorch() {
  return {.fusion = eager_kernels,
          .usual_zero = 3,
          .usual_sequence_parallel = true,
          .usual_overlap_data = true,
          .master_weights = false,
          .reduced_bytes = 2,
          .joins_projections = false,
          .sends = Sends::overlapped,
          .recomputes_products = true,
          .recomputes_only_needed = true,
          .shards_once_in_pipelines = true,
          .gathers_narrow = true};
}

Trainer llm_foundry() {
  return {.fusion = flash_package_kernels,
          .usual_zero = 3,
          .usual_overlap_data = true,
          .master_weights = false,
          .reduced_bytes = 2,
          .recomputes_only_needed = true};
}

Trainer nanotron() {
  return {.fusion = flash_package_kernels,
          .usual_sequence_parallel = true,
          .usual_overlap_tensor = true,
          .overlaps_input_gradient = true,
          .reduces_whole_gradients = true,
          .keeps_stage_outputs = true,
          .spare_gradient_bytes = 2};
}

struct KnownTrainer {
  TrainerEntry entry;
  Trainer (*make)();
};

const std::array<KnownTrainer, 6>& trainer_list() {
  static const std::array<KnownTrainer, 6> trainers{
      {{{{"megatron-core", false, true},
         "Megatron Core with Transformer Engine, as under NeMo and Megatron-Bridge",
         "github.com/NVIDIA/Megatron-LM"},
        megatron_core},
       {{{"megatron-legacy", false, false},
         "Megatron-LM of 2021, with Apex's fused kernels",
         "github.com/NVIDIA/Megatron-LM"},
        early_megatron},
       {{{"megatron-deepspeed", false, false},
         "Megatron-LM under DeepSpeed's pipeline engine and ZeRO",
         "github.com/deepspeedai/Megatron-DeepSpeed"},
        megatron_deepspeed},
       {{{"pytorch", true, true},
         "PyTorch's FSDP2, tensor and pipeline parallelism, as in torchtitan",
         "github.com/pytorch/torchtitan"},
        pytorch},
       {{{"llm-foundry", false, true},
         "MosaicML's LLM Foundry on Composer and FSDP",
         "github.com/mosaicml/llm-foundry"},
        llm_foundry},
       {{{"nanotron", false, true}, "Hugging Face's Nanotron", "github.com/huggingface/nanotron"}, nanotron}}};
  return trainers;
}

const ParameterTable<TrainerParameters>& trainer_table() {
  using P = TrainerParameters;
  constexpr auto ms = milliseconds;
  constexpr auto us = microseconds;
  // A zero is a constant of that trainer: PyTorch's traffic, and its and cuDNN's attention, are measured kernel by
  // kernel, and Megatron Core launches each collective ahead of the kernels beside it.
  static const ParameterTable<P> table{
      {{&P::layer_host_time,
        "layer_host_time",
        {200, 20'000, 0.4},
        "the host's time to launch one layer, forward and backward"},
       {&P::expert_host_time,
        "expert_host_time",
        {300, 40'000, 0.5},
        "the host's further time for a layer's routing and experts"},
       {&P::collective_wait,
        "collective_wait",
        {2, 2'000, 0.7},
        "wait for the last member at each collective that blocks a layer"},
       {&P::micro_batch_gap,
        "micro_batch_gap",
        {20, 30'000, 0.4},
        "idle time of a pipeline stage at each pass, for scheduling and handshakes"},
       {&P::step_gap, "step_gap", {500, 400'000, 0.5}, "idle time once a step, for the batch, logging and norm checks"},
       {&P::elementwise_traffic,
        "elementwise_traffic",
        "multiple",
        {0.6, 4, 0.3},
        "element-wise traffic, of that of the kernels counted"},
       {&P::attention_speed,
        "attention_speed",
        "multiple",
        {0.3, 1.5, 0.2},
        "speed of its attention kernels, of current releases'"},
       {&P::exposed_tensor_share,
        "exposed_tensor_share",
        "share",
        {0.05, 1, 0.4},
        "part of an overlapped tensor collective that no product hides"},
       {&P::cast_bytes, "cast_bytes", "bytes", {1, 30, 0.4}, "traffic to scale and cast one value to fp8 or fp4"},
       {&P::optimizer_bytes,
        "optimizer_bytes",
        "bytes",
        {28, 200, 0.3},
        "traffic of clipping and Adam for one parameter"},
       {&P::routing_bytes,
        "routing_bytes",
        "bytes",
        {4, 80, 0.5},
        "traffic to sort and restore one routed value, each pass"},
       {&P::grouped_speed,
        "grouped_speed",
        "share",
        {0.3, 1, 0.2},
        "speed of the experts' grouped products, of one product of their total size"},
       {&P::buffer_gibibytes,
        "buffers",
        "GiB",
        {0.25, 16, 0.6},
        "communication buckets and workspaces, held beside the model"},
       {&P::relayout_bytes,
        "relayout_bytes",
        "bytes",
        {1, 20, 0.4},
        "traffic to reorder one value around a collective that splits the sequence"},
       {&P::overlapped_speed,
        "overlapped_speed",
        "share",
        {0.1, 1, 0.4},
        "speed of a data-parallel collective while kernels run beside it, of its speed alone"}},
      {{"software.megatron-core", {ms(2), ms(5), us(20), us(200), ms(15), 1, 0, 0.3, 5, 44, 14, 0.85, 0, 0, 0}},
       {"software.megatron-legacy", {ms(2), ms(5), us(30), us(500), ms(20), 1, 1, 0.5, 6, 60, 20, 0.7, 0, 0, 0.7}},
       {"software.megatron-deepspeed", {ms(2.5), ms(5), us(30), us(500), ms(20), 1, 1, 0.5, 6, 60, 20, 0.7, 3, 0, 0.7}},
       {"software.pytorch", {ms(3), ms(5), us(30), us(500), ms(3), 0, 0, 0.5, 6, 0, 14, 0.85, 0, 4, 0.7}},
       {"software.llm-foundry", {ms(3), ms(5), us(30), us(500), ms(10), 1, 1, 0.5, 6, 60, 20, 0.7, 0, 0, 0.7}},
       {"software.nanotron", {ms(3), ms(5), us(30), us(1000), ms(20), 1, 1, 0.5, 6, 60, 20, 0.7, 1, 0, 0.7}}}};
  return table;
}

// Fused AdamW moves 28 bytes a parameter and clipping 12, in kernels that stream a tenth slower than a plain copy.
constexpr double fused_adamw_bytes = 44;

}  // namespace

std::span<const TrainerEntry> known_trainers() {
  static const std::vector<TrainerEntry> entries = [] {
    std::vector<TrainerEntry> all;
    for (const KnownTrainer& known : trainer_list()) all.push_back(known.entry);
    return all;
  }();
  return entries;
}

Trainer trainer_for(const TrainingJob& job, const Profile& profile) {
  const TrainingSoftware& software = job.software;
  const auto* known =
      std::ranges::find(trainer_list(), software.base, [](const KnownTrainer& k) { return k.entry.usual.base; });
  if (known == trainer_list().end()) {
    refuse("workload.software", software.base, "it is not a known trainer", "see `rackcast catalog` for the names");
  }
  Trainer trainer = known->make();
  if (software.compiled && trainer.attention != AttentionKernel::tuned) trainer.fusion = compiled_kernels;
  if (!software.flash_attention) trainer.attention = AttentionKernel::unfused;
  if (trainer.widens_bf16_gradients && job.precision != Precision::fp16) {
    trainer.gradient_bytes = trainer.reduced_bytes = 4;
    trainer.spare_gradient_bytes = 2;
    trainer.copies_gradient_shard = false;
  }
  trainer.fitted = trainer_table().resolve(profile, "software." + software.base);
  if (trainer.fitted.elementwise_traffic == 0) trainer.fitted.elementwise_traffic = 1;
  if (trainer.fitted.attention_speed == 0) trainer.fitted.attention_speed = 1;
  if (trainer.fitted.overlapped_speed == 0) trainer.fitted.overlapped_speed = 1;
  if (trainer.fitted.optimizer_bytes == 0) trainer.fitted.optimizer_bytes = fused_adamw_bytes;
  return trainer;
}

void list_trainer_parameters(std::vector<Parameter>& parameters) { trainer_table().list(parameters); }

}  // namespace rackcast
