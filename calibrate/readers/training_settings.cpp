#include "calibrate/readers/training_settings.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "calibrate/readers/json_fields.hpp"
#include "calibrate/readers/log_text.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

using SettingAliases = std::initializer_list<std::pair<std::string_view, std::string_view>>;

constexpr int gpt2_vocabulary = 50257;

template <class T>
void state_choice(Choice<T>& choice, T value) {
  choice = {Choice<T>::stated, value};
}

}  // namespace

void TrainingSettings::set(std::string_view name, std::string_view value) {
  if (values_.size() < 10'000) values_.emplace(name, value);
}

void TrainingSettings::set_count(std::string_view name, int value) {
  if (value > 0) set(name, std::to_string(value));
}

std::string_view TrainingSettings::text(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end() || found->second == "None" || found->second == "null") return {};
  return found->second;
}

int TrainingSettings::count(std::string_view name) const {
  const std::int64_t value = scan::integer(text(name)).value_or(0);
  return value > 0 && value <= 100'000'000 ? static_cast<int>(value) : 0;
}

bool TrainingSettings::on(std::string_view name) const {
  return !text(name).empty() && scan::lower(text(name)) != "false";
}

void TrainingSettings::read_line(std::string_view line) {
  if (scan::contains(line, "\"PARAMETER\"")) {
    read_nemo_line(line);
  } else if (scan::contains(line, " - INFO - ")) {
    read_torchtitan_line(line);
  }
  read_megatron_line(line);
}

void TrainingSettings::read_megatron_line(std::string_view line) {
  if (scan::contains(line, "using world size")) {
    set_count("world_size", count_after(line, "using world size"));
    trainer_ = "megatron";
  }
  if (scan::contains(line, "padded vocab")) set_count("vocab_after_padding", count_after(line, "new size"));
  // "hidden_size ........ 4096". DeepSpeed prints its own settings the same way, with another meaning of world_size.
  const std::size_t dots = line.find(" ...");
  if (dots == std::string_view::npos || scan::contains(line, "config.py")) return;
  const auto names = scan::words(line.substr(0, dots));
  const auto rest = scan::words(line.substr(dots));
  if (names.empty() || rest.size() < 2) return;
  set(without_glued_prefix(names.back()), rest[1]);
  if (trainer_.empty() && names.back().ends_with("tensor_model_parallel_size")) trainer_ = "megatron";
}

void TrainingSettings::read_nemo_line(std::string_view line) {
  const Json record = json_in_line(line);
  const Json& data = field::member(record, "data");
  if (!data.is_object()) return;
  trainer_ = "nemo";
  for (const auto& [key, value] : data.get_ref<const Json::object_t&>()) {
    if (key.starts_with("cfg/")) set(key.substr(4), value.is_string() ? value.get<std::string>() : value.dump());
  }
  for (const auto& [ours, theirs] : SettingAliases{{"seq_length", "encoder_seq_length"},
                                                   {"recompute_granularity", "activations_checkpoint_granularity"},
                                                   {"tp_comm_overlap", "ub_tp_comm_overlap"},
                                                   {"overlap_grad_reduce", "optim/overlap_grad_sync"},
                                                   {"use_torch_fsdp2", "fsdp"},
                                                   {"num_experts", "num_moe_experts"},
                                                   {"vocab_size", "override_vocab_size"},
                                                   {"add_bias_linear", "bias"}}) {
    if (!text(theirs).empty()) set(ours, text(theirs));
  }
  const auto set_flag = [&](std::string_view name, bool holds) { set(name, holds ? "true" : "false"); };
  set_flag("bf16", text("precision").starts_with("bf16"));
  set_flag("fp16", text("precision").starts_with("16"));
  set_flag("swiglu", text("activation").ends_with("glu"));
  set_flag("group_query_attention", count("num_query_groups") > 0);
  set_flag("untie_embeddings_and_output_weights", text("share_embeddings_and_output_weights") == "false");
  set_flag("use_distributed_optimizer", scan::contains(text("optim/name"), "distributed"));
  if (text("tokenizer/type") == "GPT2BPETokenizer") set_count("vocab_size", gpt2_vocabulary);
}

void TrainingSettings::read_torchtitan_line(std::string_view line) {
  if (scan::contains(line, "[titan]")) trainer_ = "torchtitan";
  if (scan::contains(line, "Trainer is initialized") || scan::contains(line, "Training starts at step")) {
    set_count("global_batch_size", count_after(line, "global batch size"));
    set_count("local_batch_size", count_after(line, "local batch size"));
    set_count("seq_length", count_after(line, "sequence length"));
    set_count("train_iters", count_after(line, "total steps"));
  } else if (const std::size_t at = line.find("CUDA capacity: "); at != std::string_view::npos) {
    const std::string_view rest = line.substr(at + 15);
    set("gpu", rest.substr(0, rest.find(" with ")));
  } else if (scan::contains(line, "device mesh with parallelism")) {
    const auto degree = [&](std::string_view label) { return std::max(1, count_after(line, label)); };
    const double data = 1.0 * degree(" dp_replicate=") * degree(" dp_shard=");
    const double gpus = data * degree(" pp=") * degree(" cp=") * degree(" tp=");
    if (gpus > 1e8) return;
    set_count("world_size", static_cast<int>(gpus));
    set_count("data_parallel_size", static_cast<int>(data));
    set_count("tensor_model_parallel_size", degree(" tp="));
    set_count("pipeline_model_parallel_size", degree(" pp="));
    set_count("context_parallel_size", degree(" cp="));
    set_count("expert_model_parallel_size", degree(" ep="));
    if (const int shards = degree(" dp_shard=") * degree(" cp="); shards > 1) {
      set("use_torch_fsdp2", "true");
      set_count("shard_group", shards);
    }
    // With a pipeline, the local batch is split further.
    if (degree(" pp=") == 1) set("local_batch_is_micro_batch", "true");
  } else if (scan::contains(line, " activation checkpointing")) {
    if (scan::contains(line, "Applied full")) set("recompute_granularity", "full");
    if (scan::contains(line, "Applied selective")) set("recompute_granularity", "selective");
  } else if (scan::contains(line, "Float8 training active") || scan::contains(line, "Swapped to Float8Linear")) {
    set("fp8", "true");
  }
}

PlanRequest TrainingSettings::plan() const {
  PlanRequest plan;
  const auto state_count = [&](Choice<int>& choice, std::string_view name) {
    if (count(name) > 0) state_choice(choice, count(name));
  };
  state_count(plan.tensor, "tensor_model_parallel_size");
  state_count(plan.context, "context_parallel_size");
  state_count(plan.pipeline, "pipeline_model_parallel_size");
  state_count(plan.virtual_stages, "virtual_pipeline_model_parallel_size");
  state_count(plan.data, "data_parallel_size");
  state_count(plan.expert, "expert_model_parallel_size");
  if (count("num_experts") > 0) state_count(plan.expert_tensor, "expert_tensor_parallel_size");
  state_count(plan.micro_batch, on("local_batch_is_micro_batch") ? "local_batch_size" : "micro_batch_size");
  state_count(plan.shard_group, "shard_group");

  const auto state_flag = [&](Choice<bool>& choice, std::string_view name) {
    if (!text(name).empty()) state_choice(choice, on(name));
  };
  state_flag(plan.sequence_parallel, "sequence_parallel");
  state_flag(plan.overlap_tensor, "tp_comm_overlap");
  state_flag(plan.overlap_data, "overlap_grad_reduce");

  const std::string_view sharding = on("use_megatron_fsdp") ? text("data_parallel_sharding_strategy") : "";
  if (on("use_torch_fsdp2") || sharding == "optim_grads_params") {
    state_choice(plan.zero, 3);
  } else if (sharding == "optim_grads") {
    state_choice(plan.zero, 2);
  } else if (on("deepspeed")) {
    state_choice(plan.zero, std::min(count("zero_stage"), 3));
  } else if (!text("use_distributed_optimizer").empty()) {
    state_choice(plan.zero, on("use_distributed_optimizer") ? 1 : 0);
  }

  if (text("recompute_granularity") == "selective") {
    state_choice(plan.recompute, Recompute::selective);
  } else if (text("recompute_granularity") == "full" || on("checkpoint_activations")) {
    state_choice(plan.recompute, Recompute::full);
  } else if (count("num_layers") > 0) {
    state_choice(plan.recompute, Recompute::none);
  }
  return plan;
}

std::optional<Transformer> TrainingSettings::model() const {
  const auto first_of = [&](std::initializer_list<std::string_view> names, int usual) {
    const auto* found = std::ranges::find_if(names, [&](std::string_view name) { return count(name) > 0; });
    return found == names.end() ? usual : count(*found);
  };
  Transformer model{.name = "logged model", .layers = count("num_layers"), .hidden = count("hidden_size")};
  model.heads = count("num_attention_heads");
  model.vocab = first_of({"vocab_size", "padded_vocab_size", "vocab_after_padding"}, 0);
  const bool hybrid = on("hybrid_override_pattern") || on("is_hybrid_model") || on("experimental_attention_variant");
  if (model.layers == 0 || model.hidden == 0 || model.heads == 0 || model.vocab == 0 || hybrid) return std::nullopt;
  model.kv_heads = on("group_query_attention") ? first_of({"num_query_groups"}, model.heads) : model.heads;
  model.head_dim = first_of({"kv_channels"}, model.hidden / model.heads);
  model.ffn_hidden = first_of({"ffn_hidden_size"}, 4 * model.hidden);
  model.gated_mlp = on("swiglu") || on("glu_activation");
  model.tied_embeddings = !on("untie_embeddings_and_output_weights");
  const bool biases = text("add_bias_linear").empty() || on("add_bias_linear");
  model.biases = biases ? Biases::all : on("add_qkv_bias") ? Biases::qkv : Biases::none;
  const std::string_view positions = text("position_embedding_type");
  if (positions.empty() || positions.ends_with("absolute")) model.learned_positions = count("max_position_embeddings");
  if (on("multi_latent_attention")) {
    model.latent_attention = {count("q_lora_rank"), count("kv_lora_rank"), count("qk_head_dim"),
                              count("qk_pos_emb_head_dim"), count("v_head_dim")};
  }
  if (const int experts = count("num_experts"); experts > 1) {
    // A list of layers is printed with spaces, so only its start was read: better no model than a wrong one.
    if (!text("moe_layer_freq").empty() && count("moe_layer_freq") == 0) return std::nullopt;
    const int every = first_of({"moe_layer_freq"}, 1);
    const int width = first_of({"moe_ffn_hidden_size"}, model.ffn_hidden);
    model.experts = {experts, std::min(experts, first_of({"moe_router_topk", "topk"}, 2)), width,
                     count("moe_shared_expert_intermediate_size") / width,
                     model.layers - (model.layers + every - 1) / every};
  }
  if (model.head_dim == 0 || model.heads % model.kv_heads != 0) return std::nullopt;
  return model;
}

LoggedJob TrainingSettings::job(std::string_view trainer) const {
  LoggedJob job{.gpus = count("world_size"),
                .gpu = std::string(text("gpu")),
                .global_batch = count("global_batch_size"),
                .sequence_length = count("seq_length"),
                .plan = plan(),
                .model = model()};
  for (const Precision precision : {Precision::fp16, Precision::bf16, Precision::fp8, Precision::fp4}) {
    if (on(precision_name(precision))) job.precision = precision;
  }
  if (trainer == "torchtitan") {
    job.software = "pytorch";
  } else if (on("deepspeed")) {
    job.software = "megatron-deepspeed";
  } else if (count("num_layers") > 0) {
    const bool core = on("mcore_gpt") || on("use_mcore_models") || text("use_legacy_models") == "False" ||
                      !text("expert_tensor_parallel_size").empty();
    job.software = core && !on("use_legacy_models") ? "megatron-core" : "megatron-legacy";
  }
  return job;
}

}  // namespace rackcast
