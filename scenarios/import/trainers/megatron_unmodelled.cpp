// Megatron-LM's arguments that bear on speed or memory, and that no key of a scenario carries.

#include <fmt/core.h>

#include <algorithm>

#include "models/training/schedule/chunks.hpp"
#include "scenarios/import/trainers/readers.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::trainers {
namespace {

constexpr std::size_t longest_layout = 100'000;

// Writes out "(tt|)*3" and "t*4". Empty past the limit.
std::string expanded_layout(std::string_view layout) {
  std::string out;
  std::size_t group = 0, last = 0;
  for (std::size_t at = 0; at < layout.size() && out.size() < longest_layout; ++at) {
    const char c = layout[at];
    if (c == '(') {
      group = out.size();
    } else if (c == ')') {
      last = group;
    } else if (c == '*') {
      const std::string_view digits = layout.substr(at + 1, layout.find_first_not_of("0123456789", at + 1) - at - 1);
      const std::string repeated = out.substr(std::min(last, out.size()));
      out.resize(out.size() - repeated.size());
      for (auto times = scan::integer(digits).value_or(1);
           times > 0 && !repeated.empty() && out.size() < longest_layout; --times) {
        out += repeated;
      }
      at += digits.size();
    } else if (scan::contains("EtmL|", {&c, 1})) {
      last = out.size();
      out += c;
    }
  }
  return out.size() < longest_layout ? out : "";
}

// Where a file deals the layers otherwise than the prediction does.
void note_layer_dealing(Draft& job) {
  const int stages = job.size("plan.pipeline"), each = job.size("plan.virtual_stages");
  if (stages <= 1 || each < 1 || !job.model || 1.0 * stages * each > job.model->layers + 2) return;
  const layers::LayerStack stack(*job.model, std::min(job.size("mtp_layers", 0), 16));
  const training::PipelineLayout usual(stack, Plan{.pipeline = stages, .virtual_stages = each}, stages);
  std::vector<int> dealt;
  dealt.reserve(usual.chunks.size());
  for (const training::Chunk& chunk : usual.chunks) dealt.push_back(chunk.layers());
  const auto [fewest, most] = std::ranges::minmax(dealt);
  const std::string instead = fmt::format(
      "each chunk gets {} layers", fewest == most ? std::to_string(most) : fmt::format("{} to {}", fewest, most));
  if (const Setting* layout = job.find("pipeline_model_parallel_layout")) {
    if (layout_chunk_layers(layout->value) != dealt) job.unmodelled("pipeline_model_parallel_layout", instead);
  }
  constexpr std::string_view first = "decoder_first_pipeline_num_layers num_layers_in_first_pipeline_stage";
  constexpr std::string_view last = "decoder_last_pipeline_num_layers num_layers_in_last_pipeline_stage";
  if (job.count(first) != each * dealt.front()) job.unmodelled(first, instead);
  if (job.count(last) != each * dealt.back()) job.unmodelled(last, instead);
  job.unmodelled("decoder_pipeline_manual_split_list", instead);
}

void note_megatron_experts(Draft& job) {
  const auto by_default = [&](const char* flag, const char* value, const char* instead) {
    if (job.complete() && !job.settings().contains(setting_name(flag))) {
      job.unmodelled_as({flag, value, job.find("num_experts")->place, instead});
    } else {
      job.unmodelled(setting_name(flag), instead);
    }
  };
  if (!job.on("moe_grouped_gemm"))
    by_default("--moe-grouped-gemm", "off by default", "the experts' products are timed as grouped");
  if (const std::string type = job.text("moe_token_dispatcher_type");
      job.size("plan.expert") > 1 && (type.empty() || type == "allgather")) {
    by_default("--moe-token-dispatcher-type", "allgather by default", "timed as an all-to-all");
  }
  if (job.value("software.cuda_graphs") != "step") {
    job.unmodelled("moe_expert_capacity_factor moe_expert_rank_capacity_factor", "no token is dropped or padded");
  }
  job.unmodelled_if_on("moe_shared_expert_overlap", "the shared expert runs apart from the dispatch");
  job.unmodelled_if_on("moe_extended_tp", "experts are split by the tensor ranks alone");
  job.unmodelled_if_on("num_hash_layers turbo_sync_free_moe_stage", "timed with the usual router and its waits");
}

}  // namespace

std::vector<int> layout_chunk_layers(std::string_view layout) {
  // As a list of lists, it spells the names out.
  std::string text(layout);
  for (const auto& [name, symbol] :
       {std::pair{"embedding", "E"}, {"decoder", "t"}, {"mtp", "m"}, {"loss", "L"}, {"], [", "|"}}) {
    text = scan::replace_all(text, name, symbol);
  }
  text = expanded_layout(text);
  std::vector<int> chunks(text.empty() ? 0 : 1);
  for (const char c : text) {
    if (c == '|') chunks.push_back(0);
    if (c == 't') ++chunks.back();
  }
  return chunks;
}

void note_megatron_unmodelled(Draft& job) {
  note_layer_dealing(job);
  for (const char* kind : {"bert", "t5", "vlm", "vision", "retro", "_ict", "multimodal", "mimo"}) {
    if (scan::contains(job.text("program"), kind)) job.unmodelled("program", "timed as a plain decoder");
  }
  if (!scan::contains(job.text("spec"), "mamba") && !scan::contains(job.text("spec"), "hybrid")) {
    job.unmodelled("spec", "timed with Megatron's usual layers");
  }
  if (job.count("num_experts") > 1) note_megatron_experts(job);
  if (job.value("software.base") == "megatron-core") {
    for (const char* name : {"hidden_dropout", "attention_dropout"}) {
      if (job.number(name) > 0) job.unmodelled(name, "timed without dropout");
    }
    if (job.complete() && !job.has("hidden_dropout") && job.has("hidden_size")) {
      job.unmodelled_as(
          {"--hidden-dropout", "0.1 by default", job.find("hidden_size")->place, "timed without dropout"});
    }
    if (job.text("transformer_impl") == "local") job.unmodelled("transformer_impl", "timed with Transformer Engine");
  }
  if (job.value("plan.overlap_data") == true && job.size("plan.zero", 0) == 1 && !job.on("overlap_param_gather")) {
    job.unmodelled("overlap_param_gather overlap_grad_reduce", "the weights' gather overlaps the passes too");
  }
  if (const std::string optimizer = job.text("optimizer");
      !optimizer.empty() && !scan::contains(optimizer, "adam") && !optimizer.ends_with("muon")) {
    job.unmodelled("optimizer", "timed as Adam");
  }
  if (job.value("software.optimizer") != "adam-bf16") {
    for (const char* name : {"exp_avg_dtype", "exp_avg_sq_dtype", "main_params_dtype"}) {
      if (job.has(name) && !job.text(name).ends_with("32")) job.unmodelled(name, "kept in fp32");
    }
  }
  if (job.on("optimizer_cpu_offload") && job.number("optimizer_offload_fraction", 1) < 1) {
    job.unmodelled("optimizer_offload_fraction", "the whole optimizer is offloaded");
  }
  if (job.value("precision") == "fp8" || job.value("precision") == "fp4") {
    job.unmodelled_if_on("first_last_layers_bf16 no_fp8_wgrad", "every layer's products are narrow");
    if (!job.on("fp8_wgrad", true)) job.unmodelled("fp8_wgrad", "every layer's products are narrow");
  }
  if (!job.on("gradient_accumulation_fusion", true)) job.unmodelled("gradient_accumulation_fusion", "timed as fused");
  for (const auto& [names, instead] : {
           std::pair{"no_gradient_accumulation_fusion no_bias_swiglu_fusion no_bias_gelu_fusion no_bias_dropout_fusion",
                     "timed as fused"},
           {"rampup_batch_size", "every step has the full batch"},
           {"cpu_offloading cpu_offloading_num_layers", "only the feed-forwards' inputs are offloaded, in every layer"},
           {"defer_embedding_wgrad_compute delay_wgrad_compute", "weight gradients are computed in their own pass"},
           {"distribute_saved_activations partition_activations checkpoint_in_cpu",
            "saved inputs stay whole on the GPU"},
           {"activations_checkpoint_layers_per_pipeline num_micro_batches_with_partial_activation_checkpoints",
            "every stage and micro-batch recomputes alike"},
           {"fp32_residual_connection", "the residual stream is in 16 bits"},
           {"deterministic_mode batch_invariant_mode", "timed with the quickest kernels"},
           {"use_sharp nccl_ub nccl_communicator_config_path", "collectives are as the cluster's keys say"},
           {"variable_seq_lengths hybrid_context_parallel sft", "every sequence has the full length"},
           {"empty_unused_memory_level", "memory is not freed between steps"},
           {"no_overlap_p2p_communication", "interleaved stages overlap their sends"},
           {"heterogeneous_layers_config_path heterogeneous_layers_config_encoded_json",
            "every layer has the same sizes"},
           {"no_rope_freq", "every layer has rotary embeddings"},
           {"enable_primus_turbo", "timed with Transformer Engine's kernels"},
           {"retro_add_retriever vision_pretraining decoder_num_layers", "timed as a plain decoder"},
       }) {
    job.unmodelled_if_on(names, instead);
  }
  if (job.has("microbatch_group_size_per_vp_stage") &&
      job.count("microbatch_group_size_per_vp_stage") != job.size("plan.pipeline")) {
    job.unmodelled("microbatch_group_size_per_vp_stage", "a group has as many micro-batches as there are stages");
  }
  if (!job.has("dsa_indexer_topk")) job.unmodelled_if_on("no_rope_fusion", "timed as fused");
}

}  // namespace rackcast::trainers
