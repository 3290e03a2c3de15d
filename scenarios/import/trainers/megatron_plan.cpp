// The plan and the switches in Megatron-LM's arguments. Its defaults are those of its argument parser.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "scenarios/import/trainers/model_names.hpp"
#include "scenarios/import/trainers/readers.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::trainers {
namespace {

bool lists(const std::vector<std::string>& items, std::string_view part) {
  return std::ranges::any_of(items, [&](const std::string& item) { return scan::contains(item, part); });
}

int megatron_layers(Draft& job) { return job.model ? job.model->layers : job.count("num_layers"); }

Json megatron_software(Draft& job) {
  if (job.on("deepspeed")) return "megatron-deepspeed";
  if (job.on("use_legacy_models")) return "megatron-legacy";
  if (job.any_on("use_mcore_models mcore_gpt")) return "megatron-core";
  // A log lists every argument of its release, and so shows its age.
  const Settings& all = job.settings();
  const bool recent = all.contains("use_legacy_models") || all.contains("expert_tensor_parallel_size");
  const bool early = job.has("logged") ? job.complete() && !recent
                                       : job.has("checkpoint_activations ddp_impl model_parallel_size mcore_gpt");
  return early ? "megatron-legacy" : "megatron-core";
}

Json megatron_virtual_stages(Draft& job) {
  const int stages = job.size("plan.pipeline");
  if (stages == 1) return nullptr;
  if (const int stated = job.count("virtual_pipeline_model_parallel_size num_virtual_stages_per_pipeline_rank");
      stated > 0) {
    return stated;
  }
  int chunks = 0;
  if (const Setting* layout = job.find("pipeline_model_parallel_layout")) {
    chunks = static_cast<int>(layout_chunk_layers(layout->value).size());
  } else if (const std::string pattern = job.text("hybrid_layer_pattern"); scan::contains(pattern, "|")) {
    chunks = static_cast<int>(std::ranges::count(pattern, '|')) + 1;
  } else if (const int each = job.count("num_layers_per_virtual_pipeline_stage"); each > 0) {
    const int slots = megatron_layers(job) +
                      (job.on("account_for_embedding_in_pipeline_split standalone_embedding_stage") ? 1 : 0) +
                      (job.on("account_for_loss_in_pipeline_split") ? 1 : 0);
    chunks = slots % each == 0 ? slots / each : 0;
  } else {
    return 1;
  }
  if (chunks == 0 || chunks % stages != 0) job.doubt("it does not give each stage the same number of chunks");
  return chunks / stages;
}

Json megatron_zero(Draft& job) {
  if (job.on("use_torch_fsdp2")) {
    return job.on("torch_fsdp2_reshard_after_forward", true) && !job.on("torch_fsdp2_no_reshard_after_forward") ? 3 : 2;
  }
  if (job.any_on("use_megatron_fsdp use_custom_fsdp")) {
    const std::string sharding = job.text("data_parallel_sharding_strategy");
    return sharding == "no_shard" ? 0 : sharding == "optim" ? 1 : sharding == "optim_grads" ? 2 : 3;
  }
  if (job.on("deepspeed")) return std::clamp(job.count("zero_stage", 1), 0, 3);
  if (job.on("use_distributed_optimizer") || job.text("optimizer") == "dist_muon") return 1;
  return job.complete() || job.has("use_distributed_optimizer") ? Json(0) : Json();
}

// `block` recomputes that many layers of each chunk. 0 stands for none, and -1 for all.
int megatron_recomputed_layers(Draft& job) {
  if (job.text("recompute_method") != "block") return -1;
  const double layers =
      1.0 * job.count("recompute_num_layers", 1) * job.size("plan.pipeline") * job.size("plan.virtual_stages");
  const int all = megatron_layers(job);
  if (all == 0 && layers > 0) job.doubt("the model's layers are not known");
  return layers <= 0 ? 0 : layers >= all ? -1 : static_cast<int>(layers);
}

void decide_megatron_recompute(Draft& job) {
  job.decide("plan.recompute", [&]() -> Json {
    const std::string granularity = job.text("recompute_granularity");
    if (granularity == "selective" || job.any_on("recompute_activations moe_layer_recompute")) return "selective";
    const bool early = granularity.empty() && job.has("activations_checkpoint_method") && !job.has("mcore_gpt");
    if (granularity != "full" && !job.on("checkpoint_activations") && !early) {
      job.find("excerpt");  // whoever cut a log down would have kept that line
      return "none";
    }
    return megatron_recomputed_layers(job) == 0 ? "none" : "full";
  });
  if (job.value("plan.recompute") == "full") {
    job.decide(
        "plan.recompute_layers",
        [&] { return megatron_recomputed_layers(job) > 0 ? Json(megatron_recomputed_layers(job)) : Json(); },
        Statement::derived);
    if (job.text("recompute_method") != "block" && job.count("recompute_num_layers") > 1) {
      job.unmodelled("recompute_num_layers", "each layer keeps its own input");
    }
    job.unmodelled("recompute_layer_ids", "the recomputed layers are spread evenly");
  }
  if (job.value("plan.recompute") != "selective") return;
  job.decide("plan.recompute_modules", [&] {
    std::vector<std::string> theirs = job.items("recompute_modules");
    if (job.on("moe_layer_recompute")) theirs.emplace_back("moe");
    Json ours = Json::array();
    for (const auto& [name, module] : {std::pair{"core_attn", "attention_core"},
                                       {"mla_up_proj", "latent_up"},
                                       {"mlp", "mlp"},
                                       {"moe", "experts"},
                                       {"moe_act", "expert_activation"},
                                       {"layernorm", "norms"}}) {
      if (std::erase(theirs, name) > 0) ours.push_back(module);
    }
    if (!theirs.empty()) job.unmodelled("recompute_modules", fmt::format("{} is kept", scan::excerpt(theirs[0])));
    return ours.empty() ? Json() : ours;
  });
}

void decide_megatron_layout(Draft& job) {
  job.decide_count("plan.tensor", "tensor_model_parallel_size", 1);
  job.decide_count("plan.context", "context_parallel_size ds_sequence_parallel_size", 1);
  job.decide_count("plan.pipeline", "pipeline_model_parallel_size", 1);
  job.decide("plan.virtual_stages", [&] { return megatron_virtual_stages(job); }, Statement::derived);
  job.decide_count("plan.data", "data_parallel_size");
  job.decide_count("plan.expert", "expert_model_parallel_size", 1);
  if (job.model ? job.model->experts.has_value() : job.has("num_experts") || job.size("plan.expert") > 1) {
    job.decide_count("plan.expert_tensor", "expert_tensor_parallel_size");
  }
  decide_replicas(job);
  job.decide("plan.zero", [&] { return megatron_zero(job); });
  if (job.count("num_distributed_optimizer_instances", 1) != 1) {
    job.decide(
        "plan.shard_group",
        [&]() -> Json {
          const int copies = job.count("num_distributed_optimizer_instances", 1);
          const double ranks = 1.0 * job.size("job.replicas", 0) * job.size("plan.context");
          if (copies < 1 || ranks < copies) job.doubt("the job's GPUs are not known");
          return std::floor(ranks / std::max(1, copies));
        },
        Statement::derived);
  }
  if (job.size("plan.context") > 1) {
    job.decide("plan.context_exchange", [&] {
      const bool ulysses = job.has("ds_sequence_parallel_size") && job.on("deepspeed");
      const std::vector<std::string> kinds = job.items("cp_comm_type");
      if (lists(kinds, "+") || lists(kinds, "gather")) job.unmodelled("cp_comm_type", "timed as a ring");
      return ulysses || (!kinds.empty() && kinds[0] == "a2a") ? "all-to-all" : "ring";
    });
  }
  if (job.on("use_tp_pp_dp_mapping")) {
    job.decide("plan.rank_order", [&] { return job.on("use_tp_pp_dp_mapping") ? "pipeline-first" : "data-first"; });
  }
  // Primus's fork has the schedules that Megatron lacks.
  if (job.size("plan.pipeline") > 1 && job.any_on("patch_zero_bubble patch_primus_pipeline")) {
    job.decide("plan.schedule", [&] {
      const bool zero = job.on("patch_zero_bubble") || !job.text("pp_algorithm").starts_with("1f1b");
      return zero ? "zero-bubble" : "1f1b";
    });
    job.unmodelled_if_on("zero_bubble_v_schedule enable_1f1b_v", "the chunks are interleaved, and form no V");
  }
}

Json megatron_graphs(Draft& job) {
  const std::string kind = job.text("cuda_graph_impl");
  if (kind.empty() && !job.any_on("enable_cuda_graph external_cuda_graph")) return nullptr;
  return kind == "full_iteration" || lists(job.items("cuda_graph_scope cuda_graph_modules"), "full_iteration")
             ? "step"
             : "layers";
}

void decide_megatron_switches(Draft& job) {
  const bool core = job.value("software.base") == "megatron-core";
  job.decide("software.flash_attention", [&]() -> Json {
    const std::string backend = job.text("attention_backend");
    if (backend.ends_with("unfused") || backend.ends_with("local")) return false;
    if (core && job.text("transformer_impl") != "local") return nullptr;
    return job.any_on("use_flash_attn use_flash_attn_v2 use_flash_attn_v1 use_flash_attn_triton");
  });
  job.decide("software.cuda_graphs", [&] { return megatron_graphs(job); });
  if (job.size("plan.expert") > 1) {
    job.decide("software.dispatcher", [&] {
      const bool flex = job.text("moe_token_dispatcher_type") == "flex" || job.on("use_turbo_deepep");
      if (!flex) return "alltoall";
      return !job.on("moe_enable_deepep") && job.text("moe_flex_dispatcher_backend") == "hybridep" ? "hybridep"
                                                                                                   : "deepep";
    });
    job.decide("plan.overlap_experts", [&] {
      return job.any_on("overlap_moe_expert_parallel_comm combined_1f1b patch_moe_overlap") ? Json(true) : Json();
    });
  }
  if (job.any_on("fp8 fp4 fp8_hybrid fp8_e4m3") && job.value("precision") != "bf16") {
    job.decide("software.fp8_weights", [&] { return job.any_on("fp8_param_gather fp4_param_gather fp4_param"); });
    job.decide("software.fp8_attention", [&] {
      return job.any_on("fp8_dot_product_attention fp8_multi_head_attention enable_turbo_attention_float8");
    });
    job.decide("software.fp8_scaling", [&]() -> Json {
      if (job.value("precision") != "fp8") return nullptr;
      return is_one_of(job.text("fp8_recipe"), "mxfp8 blockwise") ? "block" : "tensor";
    });
  }
  job.decide("software.optimizer", [&]() -> Json {
    if (job.text("optimizer").ends_with("muon")) return "muon";
    const auto narrow = [&](const char* name) { return job.text(name).ends_with("16"); };
    return job.on("use_precision_aware_optimizer") && narrow("exp_avg_dtype") && narrow("exp_avg_sq_dtype")
               ? Json("adam-bf16")
               : Json();
  });
  if (job.value("software.base") == "megatron-deepspeed") return;
  // With bf16 weights, gradients are summed in fp32 unless a flag says otherwise.
  job.decide("software.fp32_gradients", [&]() -> Json {
    if (job.on("accumulate_allreduce_grads_in_fp32")) return true;
    if (job.on("grad_reduce_in_bf16") || job.text("main_grads_dtype").ends_with("16")) return false;
    if (job.has("logged") && job.has("accumulate_allreduce_grads_in_fp32")) return false;
    if (!job.complete() && !job.has("grad_reduce_in_bf16")) return nullptr;
    return find_setting(job.settings(), "fp16") == nullptr || !job.on("fp16");
  });
}

void decide_megatron_adapters(Draft& job) {
  const std::string scheme = job.text("peft_scheme");
  if (scheme.empty()) return;
  if (!is_one_of(scheme, "lora qlora")) job.unmodelled("peft_scheme", "timed as LoRA");
  job.decide_count("lora.rank", "lora_rank", 32);
  job.decide("lora.quantized_base", [&] { return job.text("peft_scheme") == "qlora"; });
  decide_lora_targets(job, "lora_target", "all");
}

}  // namespace

void read_megatron_plan(Draft& job) {
  decide_megatron_layout(job);
  decide_megatron_recompute(job);
  job.decide_flag("plan.sequence_parallel", "sequence_parallel", false);
  job.decide_flag("plan.overlap_tensor", "tp_comm_overlap", false);
  job.decide_flag("plan.overlap_data", "overlap_grad_reduce", false);
  job.decide("job.offload_optimizer",
             [&] { return job.any_on("optimizer_cpu_offload cpu_optimizer") ? Json(true) : Json(); });
  job.decide("job.offload_activations", [&] {
    return job.any_on("fine_grained_activation_offloading cpu_offloading cpu_offloading_num_layers") ? Json(true)
                                                                                                     : Json();
  });
  decide_megatron_switches(job);
}

void read_megatron(Draft& job) {
  read_megatron_model(job);
  job.decide_count("sequence_length", "seq_length");
  job.decide_count("global_batch", "global_batch_size");
  job.decide_count("job.accumulation", "gradient_accumulation_steps", 1);
  job.decide("precision", [&]() -> Json {
    if (job.on("fp4")) return "fp4";
    // NeMo's two formats count only beside its `fp8`; the early flags of those names stand alone.
    if (job.has("fp8") ? job.on("fp8") : job.any_on("fp8_hybrid fp8_e4m3")) return "fp8";
    if (job.on("bf16")) return "bf16";
    if (job.on("fp16")) return "fp16";
    return job.complete() && !job.has("logged") ? Json("fp32") : job.has("params_dtype") ? Json("fp32") : Json();
  });
  job.decide("software.base", [&] { return megatron_software(job); }, Statement::derived);
  job.decide_count("plan.micro_batch", "micro_batch_size");
  read_megatron_plan(job);
  job.decide("mtp_layers", [&]() -> Json {
    const int depths =
        job.count("mtp_num_layers", static_cast<int>(std::ranges::count(job.text("hybrid_layer_pattern"), '/')));
    return depths > 0 ? Json(depths) : Json();
  });
  job.decide("job.steps", [&] { return job.number("train_iters") > 0 ? Json(job.number("train_iters")) : Json(); });
  job.decide("job.samples",
             [&] { return job.number("train_samples") > 0 ? Json(job.number("train_samples")) : Json(); });
  job.decide("tokens", [&] { return job.number("train_tokens") >= 1 ? Json(job.number("train_tokens")) : Json(); });
  decide_megatron_adapters(job);
  note_megatron_unmodelled(job);
}

}  // namespace rackcast::trainers
