// Hugging Face's TrainingArguments, with TRL's, Axolotl's and LLaMA-Factory's own settings beside them.

#include <algorithm>

#include "scenarios/import/trainers/model_names.hpp"
#include "scenarios/import/trainers/readers.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::trainers {
namespace {

constexpr std::string_view length_settings =
    "sequence_len cutoff_len max_seq_length max_length model_max_length block_size";

void decide_adapters(Draft& job, Dialect dialect) {
  // LLaMA-Factory trains adapters unless it is told otherwise.
  const std::string method = job.text("adapter finetuning_type train_type tuner_type");
  const bool adapts =
      dialect == Dialect::llamafactory ? method.empty() && job.complete() : job.any_on("use_peft use_lora lora_enable");
  if (!adapts && (method.empty() || method == "full")) return;
  if (method == "freeze") {
    job.unmodelled("finetuning_type train_type tuner_type", "every layer is trained");
    return;
  }
  if (!adapts && !is_one_of(method, "lora qlora"))
    job.unmodelled("adapter finetuning_type train_type tuner_type", "timed as LoRA");
  job.decide_count("lora.rank", "lora_r lora_rank", dialect == Dialect::transformers ? 16 : 8);
  if (job.on("lora_target_linear"))
    job.decide("lora.targets", [&] { return job.on("lora_target_linear") ? Json("all") : Json(); });
  // PEFT's own choice is the queries' and the values' matrices.
  decide_lora_targets(job, "lora_target_modules lora_target", dialect == Dialect::llamafactory ? "all" : "qkv");
  job.decide("lora.quantized_base", [&] {
    return job.text("adapter") == "qlora" || job.on("load_in_4bit") || job.count("quantization_bit") == 4;
  });
  if (job.count("quantization_bit", 4) != 4) job.unmodelled("quantization_bit", "the frozen weights are in 16 bits");
  job.unmodelled_if_on("load_in_8bit gptq", "the frozen weights are in 16 bits");
  job.unmodelled_if_on("use_dora peft_use_dora lora_modules_to_save additional_target",
                       "only plain adapters are trained");
}

void decide_trainer_plan(Draft& job, Dialect dialect) {
  job.decide_count("plan.tensor", "tensor_parallel_size", 1);
  constexpr std::string_view context = "context_parallel_size sequence_parallel_degree sequence_parallel_size";
  job.decide_count("plan.context", context);
  job.decide(
      "plan.data",
      [&] {
        return job.has("dp_shard_size") ? Json(1.0 * job.count("dp_shard_size", 1) * job.count("dp_replicate_size", 1))
                                        : Json();
      },
      Statement::derived);
  if (job.count("dp_replicate_size") > 1) job.decide_count("plan.shard_group", "dp_shard_size");
  job.decide_count("plan.micro_batch", "micro_batch_size per_device_train_batch_size");
  job.decide_count("job.accumulation", "gradient_accumulation_steps", 1);
  job.decide("plan.recompute", [&] {
    const bool usual = dialect == Dialect::llamafactory && !job.on("disable_gradient_checkpointing");
    return job.on("gradient_checkpointing") || usual ? "full" : "none";
  });
  job.decide("job.offload_activations", [&] {
    const bool offloads =
        job.any_on("activation_offloading use_unsloth_gc") || job.text("gradient_checkpointing").starts_with("offload");
    return offloads ? Json(true) : Json();
  });
  if (job.has("fsdp fsdp_version dp_shard_size") || has_section(job.settings(), "fsdp_config.")) read_fsdp(job);
}

void note_trainer_unmodelled(Draft& job) {
  if (!job.any_on("sample_packing packing neat_packing pad_to_sequence_len") && job.text("stage") != "pt") {
    job.unmodelled(length_settings, "every sequence has this full length, though it is only a cut-off");
  }
  if (const std::string stage = job.text("stage rl"); !stage.empty() && !is_one_of(stage, "sft pt")) {
    job.unmodelled("stage rl", "timed as supervised training of one model");
  }
  const std::string optimizer = job.text("optimizer optim");
  if (scan::contains(optimizer, "muon") || job.on("use_muon")) {
    job.decide("software.optimizer", [&] { return job.has("optimizer optim use_muon") ? Json("muon") : Json(); });
  } else if (!scan::contains(optimizer, "adam") || scan::contains(optimizer, "bit") ||
             scan::contains(optimizer, "fp8")) {
    job.unmodelled("optimizer optim", "timed as Adam, with moments in fp32");
  }
  job.unmodelled_if_on("use_galore use_apollo use_badam use_adam_mini", "timed as Adam, with moments in fp32");
  job.unmodelled_if_on("pure_bf16", "the optimizer keeps weights and moments in fp32");
  job.unmodelled_if_on(
      "enable_liger_kernel use_liger_kernel use_liger use_unsloth liger_fused_linear_cross_entropy liger_rms_norm "
      "liger_glu_activation cut_cross_entropy chunked_cross_entropy lora_mlp_kernel lora_qkv_kernel tiled_mlp plugins",
      "timed with Transformers' own kernels");
  job.unmodelled_if_on("unfrozen_parameters use_llama_pro mixture_of_depths", "every layer is trained alike");
  job.unmodelled_if_on("auto_find_batch_size", "the stated batch is timed");
}

}  // namespace

void read_hugging_face(Draft& job, Dialect dialect) {
  decide_named_model(job);
  job.decide_count("sequence_length", length_settings,
                   dialect == Dialect::llamafactory ? 2048
                   : dialect == Dialect::axolotl    ? 512
                                                    : 0);
  job.decide("precision", [&]() -> Json {
    if (job.on("fp8")) return "fp8";
    // Axolotl's "auto" is bf16 on any GPU that has it.
    const auto automatic = job.settings().find("bf16");
    if (job.any_on("bf16 pure_bf16 bfloat16")) return "bf16";
    if (job.any_on("fp16 float16")) return "fp16";
    if (automatic == job.settings().end() || scan::lower(automatic->second.value) != "auto") return nullptr;
    job.note(automatic->second);
    return "bf16";
  });
  job.decide("job.usual_precision", [&] {
    return dialect == Dialect::axolotl ? "bf16" : job.on("tf32") ? "tf32" : "fp32";
  });
  job.decide("job.usual_micro_batch", [&] { return dialect == Dialect::axolotl ? 1 : 8; });
  job.decide(
      "software.base",
      [&] {
        job.note({"", job.settings().begin()->second.place, std::string(dialect_name(dialect))});
        return "transformers";
      },
      Statement::derived);
  job.decide("software.compiled", [&] { return job.on("torch_compile") ? Json(true) : Json(); });
  job.decide("software.flash_attention", [&] {
    return is_one_of(job.text("attn_implementation flash_attn"), "eager disabled") || job.on("eager_attention")
               ? Json(false)
               : Json();
  });
  job.decide("job.steps", [&] { return job.number("max_steps") > 0 ? Json(job.number("max_steps")) : Json(); });
  decide_adapters(job, dialect);
  decide_trainer_plan(job, dialect);
  job.decide("plan.zero", [] { return 0; });
  note_trainer_unmodelled(job);
}

}  // namespace rackcast::trainers
