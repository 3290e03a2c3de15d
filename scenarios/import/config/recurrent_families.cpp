// Families that mix attention with Mamba or gated delta-net layers.

#include <fmt/format.h>

#include <algorithm>

#include "scenarios/import/config/layers.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::configs {
namespace {

// As Bamba, Granite and Falcon-H1 spell it.
Mamba2 read_mamba2(const ConfigView& config, int hidden) {
  const int heads = config.needed({"mamba_n_heads"});
  const double inner = config.size_or({"mamba_d_ssm"}, 1.0 * config.size_or({"mamba_expand"}, 2) * hidden);
  const bool derived = config.text("mamba_d_head") == "auto";
  return {heads,
          derived ? std::max(1, static_cast<int>(inner / heads)) : config.size_or({"mamba_d_head"}, inner / heads),
          config.needed({"mamba_d_state"}),
          config.size_or({"mamba_n_groups"}, 1),
          config.size_or({"mamba_d_conv"}, 4),
          config.size_or({"mamba_chunk_size"}, 256)};
}

// Configs have two generations of names for a hybrid's layers, and Nemotron-H's also a letter for each.
const KindNames mamba_hybrid_names = {
    {"mamba", "mamba"}, {"linear_attention", "mamba"}, {"attention", "attention"}, {"full_attention", "attention"}};
const KindNames nemotron_names = {{"M", "mamba"},     {"mamba", "mamba"},         {"linear_attention", "mamba"},
                                  {"*", "attention"}, {"attention", "attention"}, {"full_attention", "attention"},
                                  {"E", "experts"},   {"moe", "experts"},         {"-", "mlp"},
                                  {"mlp", "mlp"}};

std::string_view first_set(const ConfigView& config, Spellings keys) {
  const auto* key = std::ranges::find_if(keys, [&](std::string_view name) { return config.is_set(name); });
  return key != keys.end() ? *key : *keys.begin();
}

void read_full_attention(Reading& reading) {
  if (reading.config.is_set("sliding_window") && reading.config.flag("use_sliding_window", true)) {
    reading.config.reject_architecture("sliding_window", reading.type, " with a window");
  }
  read_heads(reading);
}

}  // namespace

// Qwen3-Next and Qwen3.5.
void read_qwen3_next(Reading& reading) {
  const ConfigView& config = reading.config;
  Transformer& model = reading.model;
  read_full_attention(reading);
  read_feeds(reading);
  model.head_dim = config.size_or({"head_dim"}, 256);
  model.gated_attention = config.flag("attn_output_gate", true);
  model.delta_net = {config.needed({"linear_num_key_heads"}), config.needed({"linear_num_value_heads"}),
                     config.size_or({"linear_key_head_dim"}, 128), config.size_or({"linear_value_head_dim"}, 128),
                     config.size_or({"linear_conv_kernel_dim"}, 4)};
  reading.mixers =
      kinds_by_layer(reading, "layer_types", {{"linear_attention", "delta_net"}, {"full_attention", "attention"}});
  if (reading.mixers.empty()) {
    const int every = config.size_or({"full_attention_interval"}, 4);
    reading.mixers = periodic_kinds(reading, every, every - 1, "attention", "delta_net");
  }
  model.mtp_kinds = model.experts ? "attention+experts" : "attention+mlp";
}

// Every layer is one sublayer, and their list alone says how many there are.
void read_nemotron_h(Reading& reading) {
  const ConfigView& config = reading.config;
  Transformer& model = reading.model;
  const std::string_view key = first_set(config, {"hybrid_override_pattern", "layers_block_type", "layer_types"});
  if (model.layers == 0) model.layers = static_cast<int>(listed_kinds(reading, key, nemotron_names).size());
  if (model.layers > most_layers) config.reject(key, "it is beyond the limit", "list at most 100,000 layers");
  reading.mixers = kinds_by_layer(reading, key, nemotron_names);
  if (reading.mixers.empty()) config.reject(key, "it is missing", "give the model's whole config.json");
  read_full_attention(reading);
  read_feeds(reading);
  std::ranges::fill(reading.feeds, "");
  if (std::ranges::count(reading.mixers, "experts") > 0) {
    config.needed({"n_routed_experts"});
  } else {
    model.experts.reset();
  }
  model.rotary = false;
  model.mamba = {config.needed({"mamba_num_heads"}),
                 config.size_or({"mamba_head_dim"}, 64),
                 config.needed({"ssm_state_size", "mamba_d_state"}),
                 config.size_or({"mamba_n_groups", "n_groups"}, 8),
                 config.size_or({"mamba_d_conv", "conv_kernel"}, 4),
                 config.size_or({"mamba_chunk_size", "chunk_size"}, 128)};
  model.mtp_kinds = model.experts ? "attention+experts" : "attention+mlp";
  const auto predicting = listed_kinds(
      reading, first_set(config, {"mtp_hybrid_override_pattern", "mtp_layers_block_type"}), nemotron_names);
  if (config.is_set("num_nextn_predict_layers") && !predicting.empty())
    model.mtp_kinds = fmt::format("{}", fmt::join(predicting, "+"));
}

// Without experts, the shared feed-forward is the only one.
void read_granite_hybrid(Reading& reading) {
  const ConfigView& config = reading.config;
  Transformer& model = reading.model;
  read_full_attention(reading);
  read_feeds(reading);
  if (!model.experts) model.ffn_hidden = config.needed({"shared_intermediate_size"});
  model.rotary = config.text("position_embedding_type") == "rope";
  reading.mixers = kinds_by_layer(reading, first_set(config, {"layer_types", "layers_block_type"}), mamba_hybrid_names);
  if (reading.mixers.empty()) reading.mixers.assign(model.layers, "mamba");
  if (std::ranges::count(reading.mixers, "mamba") > 0) model.mamba = read_mamba2(config, model.hidden);
}

void read_bamba(Reading& reading) {
  read_full_attention(reading);
  read_feeds(reading);
  reading.model.mamba = read_mamba2(reading.config, reading.model.hidden);
  reading.mixers.assign(reading.model.layers, "mamba");
  mark_layers(reading, "attn_layer_indices", "attention", reading.mixers);
}

// Every layer has both mixers. They work side by side, which costs what it would in turn.
void read_falcon_h1(Reading& reading) {
  read_full_attention(reading);
  read_feeds(reading);
  reading.model.mamba = read_mamba2(reading.config, reading.model.hidden);
  reading.mixers.assign(reading.model.layers, "mamba+attention");
}

void read_jamba(Reading& reading) {
  const ConfigView& config = reading.config;
  Transformer& model = reading.model;
  read_full_attention(reading);
  read_feeds(reading);
  model.rotary = false;
  const int usual_rank = divide_up(model.hidden, 16);
  model.mamba1 = {static_cast<int>(std::min(1.0 * config.size_or({"mamba_expand"}, 2) * model.hidden, 1e9)),
                  config.size_or({"mamba_d_state"}, 16),
                  config.text("mamba_dt_rank") == "auto" ? usual_rank : config.size_or({"mamba_dt_rank"}, usual_rank),
                  config.size_or({"mamba_d_conv"}, 4)};
  const auto offset = [&](std::string_view key, int usual) {
    return config.find(key) != nullptr ? config.size({key}) : usual;
  };
  reading.mixers = periodic_kinds(reading, config.size_or({"attn_layer_period"}, 8), offset("attn_layer_offset", 4),
                                  "attention", "mamba1");
  if (!model.experts) return;
  reading.feeds = periodic_kinds(reading, config.size_or({"expert_layer_period"}, 2), offset("expert_layer_offset", 1),
                                 "experts", "mlp");
}

}  // namespace rackcast::configs
