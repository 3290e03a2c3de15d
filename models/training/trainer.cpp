#include "models/training/trainer.hpp"

#include <algorithm>
#include <array>

#include "sim/error.hpp"

namespace rackcast {
namespace {

// PyTorch's two follow its profiler's kernel tables, from an H200 under release 2.11. The Megatron ones are counted
// from the kernels that Transformer Engine and Apex run.
constexpr Fusion eager_kernels{.hidden = {23, 63},
                               .rotary = {20, 20},
                               .strided_rotary = true,
                               .gated_activation = {10, 18},
                               .plain_activation = {5.5, 8},
                               .loss = {22, 28},
                               .kept_gated = 4,
                               .kept_logit_bytes = 12,
                               .split_logit_bytes = 4};
constexpr Fusion compiled_kernels{.hidden = {18, 38},
                                  .rotary = {4.5, 4.5},
                                  .gated_activation = {6, 12},
                                  .plain_activation = {5.5, 8},
                                  .loss = {4, 6},
                                  .kept_gated = 3,
                                  .kept_logit_bytes = 4,
                                  .split_logit_bytes = 6};
constexpr Fusion transformer_engine_kernels{.hidden = {20, 28},
                                            .rotary = {4.5, 4.5},
                                            .gated_activation = {6, 10},
                                            .plain_activation = {4, 6},
                                            .loss = {8, 6},
                                            .kept_gated = 3,
                                            .kept_logit_bytes = 4};
constexpr Fusion apex_kernels{.hidden = {22, 46},
                              .rotary = {4, 8},
                              .gated_activation = {10, 18},
                              .plain_activation = {4, 8},
                              .loss = {38, 14},
                              .kept_gated = 4,
                              .kept_logit_bytes = 8};
// Eager PyTorch with the FlashAttention package's rotary and loss kernels.
constexpr Fusion flash_package_kernels{.hidden = {23, 45},
                                       .rotary = {4.5, 4.5},
                                       .gated_activation = {10, 18},
                                       .plain_activation = {5.5, 8},
                                       .loss = {8, 8},
                                       .kept_gated = 4,
                                       .kept_logit_bytes = 6};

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
          .gathers_narrow = true,
          .gathers_context = true,
          .context_merge = {30, 150}};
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
  trainer.fitted = trainer_parameters(profile, software.base);
  return trainer;
}

}  // namespace rackcast
