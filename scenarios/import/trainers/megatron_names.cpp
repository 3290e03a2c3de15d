// NeMo, Megatron-Bridge and the others that drive Megatron Core, under the names of Megatron-LM's arguments.

#include "scenarios/import/trainers/model_names.hpp"
#include "scenarios/import/trainers/readers.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::trainers {
namespace {

class Translation {
 public:
  explicit Translation(const Settings& from) : from_(from) {}

  Settings arguments;

  void lift(std::string_view prefixes) { lift_sections(from_, prefixes, arguments); }

  // `rule` turns their value into ours; an empty result says nothing.
  void derive(const char* ours, std::string_view theirs, const std::function<std::string(const std::string&)>& rule) {
    const Setting* found = find_setting(arguments, theirs);
    if (found == nullptr) found = find_setting(from_, theirs);
    if (found == nullptr || find_setting(arguments, ours) != nullptr) return;
    Setting setting = *found;
    setting.value = rule(setting.value);
    if (!setting.is_null()) arguments[ours] = std::move(setting);
  }
  void rename(const char* ours, std::string_view theirs) {
    derive(ours, theirs, [](const std::string& value) { return value; });
  }
  void mentions(const char* ours, std::string_view theirs, std::string_view part) {
    derive(ours, theirs,
           [&](const std::string& value) { return scan::contains(scan::lower(value), part) ? "true" : "false"; });
  }
  void negate(const char* ours, std::string_view theirs) { mentions(ours, theirs, "false"); }

 private:
  const Settings& from_;
};

// TransformerConfig's own names, which differ from the flags'.
void translate_core_config(Translation& to) {
  to.rename("num_experts", "num_moe_experts");
  to.rename("swiglu", "gated_linear_unit");
  to.negate("untie_embeddings_and_output_weights", "share_embeddings_and_output_weights");
  to.derive("group_query_attention", "num_query_groups", [](const std::string& /*groups*/) { return "true"; });
  to.derive("multi_latent_attention", "kv_lora_rank", [](const std::string& /*rank*/) { return "true"; });
  to.negate("grad_reduce_in_bf16", "grad_reduce_in_fp32");
  to.rename("seq_length", "encoder_seq_length sequence_length max_seq_length");
  to.rename("fp8_param_gather", "fp8_param fp8_params");
  to.rename("named_model", model_name_settings);
}

void translate_nemo(Translation& to) {
  to.lift(
      "model.data.train_ds. model. model.config. trainer.strategy. trainer.strategy.ddp. trainer.plugins. data. "
      "model.data. optim.config.");
  to.rename("nodes", "trainer.num_nodes");
  to.rename("gpus_per_node", "trainer.devices");
  to.rename("train_iters", "trainer.max_steps");
  to.rename("precision", "trainer.precision");
  to.mentions("bf16", "precision", "bf16");
  to.derive("fp16", "precision", [](const std::string& value) { return value.starts_with("16") ? "true" : ""; });
  to.mentions("swiglu", "activation", "glu");
  to.rename("add_bias_linear", "bias");
  to.rename("add_qkv_bias", "qkv_bias");
  to.rename("vocab_size", "override_vocab_size");
  to.rename("tokenizer_type", "model.tokenizer.type");
  to.rename("tokenizer_model", "model.tokenizer.model");
  to.rename("use_mcore_models", "mcore_gpt");
  to.rename("use_flash_attn", "use_flash_attention");
  to.rename("recompute_granularity", "activations_checkpoint_granularity");
  to.rename("tp_comm_overlap", "ub_tp_comm_overlap");
  to.rename("overlap_grad_reduce", "model.optim.overlap_grad_sync");
  to.rename("overlap_param_gather", "model.optim.overlap_param_sync");
  to.mentions("use_distributed_optimizer", "model.optim.name", "distributed");
  to.mentions("grad_reduce_in_bf16", "model.optim.grad_sync_dtype", "16");
  to.rename("use_torch_fsdp2", "fsdp");
  to.derive("torch_fsdp2_reshard_after_forward", "fsdp_sharding_strategy",
            [](const std::string& value) { return value == "grad" ? "false" : ""; });
  to.rename("use_sharp", "sharp");
  to.rename("peft_scheme", "model.peft.peft_scheme");
  to.rename("lora_rank", "model.peft.lora_tuning.adapter_dim peft.dim");
  to.rename("lora_target", "model.peft.lora_tuning.target_modules peft.target_modules");
  to.derive("lora_target", "model.peft.peft_scheme", [](const std::string& /*scheme*/) { return "attention_qkv"; });
  to.derive("peft_scheme", "peft.dim", [](const std::string& /*rank*/) { return "lora"; });
  translate_core_config(to);
}

void translate_bridge(Translation& to) {
  to.lift("mixed_precision. comm_overlap. train. model. dist. ddp. optimizer. dataset. tokenizer.");
  // A precision's recipe may be a name: "bf16_with_mxfp8_mixed".
  to.mentions("bf16", "mixed_precision", "bf16");
  to.mentions("fp16", "mixed_precision", "fp16");
  to.mentions("fp8", "mixed_precision", "fp8");
  to.mentions("fp4", "mixed_precision", "fp4");
  to.derive("fp8_recipe", "mixed_precision", [](const std::string& value) {
    return scan::contains(value, "mxfp8") ? "mxfp8" : scan::contains(value, "subchannel") ? "blockwise" : "";
  });
  to.derive("peft_scheme", "peft._target_ peft.dim",
            [](const std::string& value) { return scan::contains(scan::lower(value), "dora") ? "dora" : "lora"; });
  to.rename("lora_rank", "peft.dim");
  to.rename("lora_target", "peft.target_modules");
  translate_core_config(to);
}

}  // namespace

Settings as_megatron_arguments(const Settings& settings, Dialect dialect) {
  Translation to(settings);
  if (dialect == Dialect::nemo) {
    translate_nemo(to);
  } else if (dialect == Dialect::bridge) {
    translate_bridge(to);
  } else if (dialect == Dialect::verl) {
    to.lift(
        "actor_rollout_ref.actor.megatron.override_transformer_config. actor_rollout_ref.actor.megatron. "
        "actor_rollout_ref.actor.megatron.override_ddp_config. "
        "actor_rollout_ref.actor.optim.override_optimizer_config.");
    to.negate("grad_reduce_in_bf16", "grad_reduce_in_fp32");
  } else {
    to.arguments = settings;
    to.lift("model_args. language_model. model_parallel. env_vars.");
    to.mentions("swiglu", "activation_func", "glu");
    if (dialect == Dialect::llamafactory) {
      to.rename("seq_length", "cutoff_len");
      to.rename("micro_batch_size", "per_device_train_batch_size");
      to.rename("train_iters", "max_steps");
    }
    to.rename("num_experts", "num_moe_experts");
  }
  // Older and other spellings.
  to.rename("num_layers", "encoder_num_layers");
  to.rename("seq_length", "encoder_seq_length");
  to.rename("tensor_model_parallel_size", "model_parallel_size");
  to.rename("expert_model_parallel_size", "moe_expert_parallel_size");
  to.rename("fp8", "fp8_format");
  to.rename("fp4", "fp4_format");
  to.rename("recompute_method", "activations_checkpoint_method");
  to.rename("recompute_num_layers", "activations_checkpoint_num_layers checkpoint_num_layers");
  to.negate("add_bias_linear", "disable_bias_linear");
  return to.arguments;
}

bool states_megatron_model(const Settings& arguments) {
  return find_setting(arguments, "hidden_size") != nullptr &&
         find_setting(arguments, "num_layers hybrid_layer_pattern hybrid_override_pattern") != nullptr;
}

}  // namespace rackcast::trainers
