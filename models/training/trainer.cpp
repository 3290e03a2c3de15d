#include "models/training/trainer.hpp"

#include <algorithm>
#include <array>

#include "sim/error.hpp"

namespace rackcast {
namespace {

Trainer megatron_core() {
  return {.fusion = transformer_engine_kernels,
          .attention = AttentionKernel::tuned,
          .usual_sequence_parallel = true,
          .usual_overlap_tensor = true,
          .usual_overlap_data = true,
          .gradient_bytes = 2,
          .reduced_bytes = 2,
          .accumulates_in_product = true,
          .overlaps_input_gradient = true,
          .sends = Sends::overlapped_if_interleaved,
          .keeps_narrow_weights = true,
          .gathers_narrow_inputs = true,
          .copies_gradient_shard = true,
          .keeps_narrow_inputs = true,
          .narrow_weights = true};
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
          .joins_projections = false,
          .sends = Sends::overlapped,
          .recomputes_products = true,
          .recomputes_only_needed = true,
          .shards_once_in_pipelines = true,
          .gathers_narrow_inputs = true,
          .gathers_context = true,
          .context_merge = {30, 150},
          .joins_expert_projections = false,
          .narrow_weights = true};
}

Trainer transformers() {
  Trainer trainer = pytorch();
  trainer.fusion = transformers_kernels;
  trainer.usual_sequence_parallel = trainer.recomputes_products = trainer.narrow_weights = false;
  trainer.waits_for_counts = false;
  trainer.joins_expert_projections = true;
  return trainer;
}

Trainer llm_foundry() {
  return {.fusion = flash_package_kernels,
          .usual_zero = 3,
          .usual_overlap_data = true,
          .master_weights = false,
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

const std::array<KnownTrainer, 7>& trainer_list() {
  static const std::array<KnownTrainer, 7> trainers{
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
       {{{"transformers", false, true},
         "Hugging Face's model classes under its Trainer, TRL, Axolotl or LLaMA-Factory, with PEFT's LoRA",
         "github.com/huggingface/transformers"},
        transformers},
       {{{"llm-foundry", false, true},
         "MosaicML's LLM Foundry on Composer and FSDP",
         "github.com/mosaicml/llm-foundry"},
        llm_foundry},
       {{{"nanotron", false, true}, "Hugging Face's Nanotron", "github.com/huggingface/nanotron"}, nanotron}}};
  return trainers;
}

// A trainer with a master copy has one buffer of gradients, which it both adds to and sends. The others' weights are in
// fp32, and so are the gradients that they keep.
void set_gradient_width(Trainer& trainer, bool fp32) {
  trainer.reduced_bytes = fp32 ? 4 : 2;
  if (!trainer.master_weights) return;
  trainer.gradient_bytes = trainer.reduced_bytes;
  trainer.copies_gradient_shard = !fp32;
  trainer.spare_gradient_bytes = fp32 && !trainer.accumulates_in_product ? 2 : 0;
}

void set_switches(Trainer& trainer, const TrainingJob& job) {
  const TrainingSoftware& software = job.software;
  const bool narrow = bytes_per_value(job.precision) < 2;
  trainer.graphs = software.cuda_graphs.value_or(CudaGraphs::none);
  trainer.dispatcher = trainer.network_dispatcher = software.dispatcher.value_or(Dispatcher::alltoall);
  trainer.narrow_attention = narrow && software.fp8_attention.value_or(false);
  // Scales by block differ between a matrix's two orientations, so such weights usually travel in bf16.
  const bool one_scale = job.precision == Precision::fp8 && software.fp8_scaling == Fp8Scaling::tensor;
  trainer.narrow_weights = narrow && software.fp8_weights.value_or(trainer.narrow_weights);
  trainer.gathers_narrow_weights = trainer.narrow_weights && (one_scale || software.fp8_weights.has_value());

  if (trainer.widens_bf16_gradients && job.precision != Precision::fp16) set_gradient_width(trainer, true);
  if (software.fp32_gradients) set_gradient_width(trainer, *software.fp32_gradients);
  if (software.optimizer == Optimizer::adam_bf16 && !software.fp32_gradients.value_or(false)) {
    set_gradient_width(trainer, false);
    trainer.gradient_bytes = 2;
    trainer.copies_gradient_shard = false;
  }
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

Dispatcher dispatcher_of(const Trainer& trainer, const Plan& plan, const Node& node) {
  return plan.expert * plan.expert_tensor > node.scale_up.domain ? trainer.network_dispatcher : trainer.dispatcher;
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
  set_switches(trainer, job);
  trainer.fitted = trainer_parameters(profile, software.base);
  if (job.expert_routing == ExpertRouting::learned) trainer.router_skew = kernel_parameters(profile).router_skew;
  return trainer;
}

Trainer trainer_for(const TrainingJob& job, const Profile& profile, const Node& node) {
  Trainer trainer = trainer_for(job, profile);
  const TrainingSoftware& software = job.software;
  const bool hopper_or_later = node.gpu.architecture == "hopper" || node.gpu.architecture == "blackwell";
  // There PyTorch's own choice of attention kernel is cuDNN's.
  if (software.base == "transformers" && software.flash_attention && hopper_or_later) {
    trainer.attention = AttentionKernel::tuned;
  }
  // As in NVIDIA's and NeMo AutoModel's recipes.
  if (!software.dispatcher && hopper_or_later) {
    const bool rack = node.scale_up.domain > node.gpus;
    if (software.base == "megatron-core") {
      trainer.dispatcher = rack ? Dispatcher::hybridep : Dispatcher::alltoall;
      trainer.network_dispatcher = rack ? Dispatcher::hybridep : Dispatcher::deepep;
    }
    if (software.base == "pytorch") trainer.dispatcher = trainer.network_dispatcher = Dispatcher::deepep;
  }
  return trainer;
}

}  // namespace rackcast
