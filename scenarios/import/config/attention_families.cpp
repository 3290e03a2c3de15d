// Families whose attention differs from layer to layer, or sees only part of the past.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/import/config/layers.hpp"

namespace rackcast::configs {
namespace {

Indexer read_indexer(const ConfigView& config) {
  return {config.needed({"index_n_heads"}), config.needed({"index_head_dim"}), config.needed({"index_topk"})};
}

}  // namespace

// The layers that see everything are those without rotary embeddings.
void read_llama4(Reading& reading) {
  const ConfigView& config = reading.config;
  Transformer& model = reading.model;
  read_plain_layers(reading);
  model.qk_norm = config.flag("use_qk_norm", true);
  if (model.window) {
    model.rotary = false;
    model.window->rotary = true;
    if (!config.is_set("layer_types") && config.is_set("no_rope_layers")) {
      reading.mixers = kinds_by_layer(reading, "no_rope_layers", {{"0", "attention"}, {"1", "window"}});
    }
  }
  if (!model.experts) return;
  model.experts->shared = 1;
  if (config.find("moe_layers") == nullptr) return;
  std::ranges::fill(reading.feeds, "mlp");
  mark_layers(reading, "moe_layers", "experts", reading.feeds);
}

// The config's own heads are those of the windowed layers. Experts work beside the feed-forward, not in its place.
void read_gemma4(Reading& reading) {
  const ConfigView& config = reading.config;
  Transformer& model = reading.model;
  read_plain_layers(reading);
  if (!model.window) config.reject("sliding_window", "it is missing or zero", "give the model's whole config.json");
  reading.mixers.back() = "attention";
  model.window->kv_heads = model.kv_heads;
  model.window->head_dim = model.head_dim;
  model.head_dim = config.size_or({"global_head_dim"}, 512);
  model.keys_as_values = config.flag("attention_k_eq_v", false);
  if (model.keys_as_values) model.kv_heads = config.size_or({"num_global_key_value_heads"}, model.kv_heads);
  const bool routes = config.flag("enable_moe_block", false);
  if (routes) config.needed({"num_experts"});
  std::ranges::fill(reading.feeds, routes ? "mlp+experts" : "mlp");
}

void read_mimo(Reading& reading) {
  const ConfigView& config = reading.config;
  Transformer& model = reading.model;
  read_plain_layers(reading);
  if (!config.is_set("layer_types")) {
    reading.mixers = kinds_by_layer(reading, "hybrid_layer_pattern", {{"0", "attention"}, {"1", "window"}});
    if (reading.mixers.empty())
      config.reject("hybrid_layer_pattern", "it is missing", "give the model's whole config.json");
  }
  model.window = {.tokens = config.needed({"sliding_window", "sliding_window_size"}),
                  .heads = config.size({"swa_num_attention_heads"}),
                  .kv_heads = config.needed({"swa_num_key_value_heads"}),
                  .head_dim = config.size({"swa_head_dim"}),
                  .v_head_dim = config.size({"swa_v_head_dim"})};
  model.mtp_kinds = "window+mlp";
}

// DeepSeek-V3.2 and GLM-5.
void read_sparse(Reading& reading) {
  const ConfigView& config = reading.config;
  config.needed({"kv_lora_rank"});
  read_heads(reading);
  read_feeds(reading);
  reading.model.indexer = read_indexer(config);
  listed_kinds(reading, "layer_types", {{"deepseek_sparse_attention", "sparse"}, {"full_attention", "sparse"}});
  reading.mixers = kinds_by_layer(reading, "indexer_types", {{"full", "sparse"}, {"shared", "sparse_reuse"}});
  if (!reading.mixers.empty()) {
    if (std::ranges::count(reading.mixers, "sparse_reuse") == 0) return;
    reading.model.mtp_kinds = reading.model.experts ? "sparse+experts" : "sparse+mlp";
    return;
  }
  if (config.size({"index_topk_freq"}) > 1 || config.is_set("index_topk_pattern")) {
    config.reject("indexer_types", "it is missing, and some layers share an indexer",
                  R"(list "full" or "shared" for each layer)");
  }
  reading.mixers.assign(reading.model.layers, "sparse");
}

void read_deepseek_v4(Reading& reading) {
  const ConfigView& config = reading.config;
  Transformer& model = reading.model;
  read_heads(reading);
  read_feeds(reading);
  model.window = {.tokens = config.needed({"sliding_window"})};
  model.indexer = read_indexer(config);
  model.residual_streams = config.size_or({"hc_mult"}, 4);
  const double rotary_dim = std::floor(model.head_dim * config.number("partial_rotary_factor").value_or(0));
  model.compressed_attention = {
      config.needed({"q_lora_rank"}),
      config.size_or({"qk_rope_head_dim"}, rotary_dim),
      config.needed({"o_groups"}),
      config.needed({"o_lora_rank"}),
      config.size_or({"compress_rates.heavily_compressed_attention", "compress_rate_hca"}, 128),
      config.size_or({"compress_rates.compressed_sparse_attention", "compress_rate_csa"}, 4)};
  const KindNames names = {{"0", "compressed_window"}, {"sliding_attention", "compressed_window"},
                           {"4", "compressed_sparse"}, {"compressed_sparse_attention", "compressed_sparse"},
                           {"128", "compressed"},      {"heavily_compressed_attention", "compressed"}};
  reading.mixers = kinds_by_layer(reading, config.is_set("layer_types") ? "layer_types" : "compress_ratios", names);
  if (reading.mixers.empty()) config.reject("compress_ratios", "it is missing", "give the model's whole config.json");
  model.mtp_kinds = model.experts ? "compressed_window+experts" : "compressed_window+mlp";
}

}  // namespace rackcast::configs
