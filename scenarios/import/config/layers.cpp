#include "scenarios/import/config/layers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>

#include "models/layers/layer_order.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::configs {
namespace {

constexpr std::size_t longest_period = 64;

void read_windows(Reading& reading) {
  const ConfigView& config = reading.config;
  Transformer& model = reading.model;
  const std::string_view full = model.latent_attention ? "latent" : "attention";
  const std::string_view windowed = model.latent_attention ? "latent_window" : "window";
  reading.mixers =
      kinds_by_layer(reading, "layer_types",
                     {{"full_attention", full}, {"sliding_attention", windowed}, {"chunked_attention", windowed}});
  listed_kinds(reading, "attn_type_list", {{"1", full}});  // MiniMax's 0 is linear attention

  const int sliding = config.size({"sliding_window"});
  const int tokens = sliding > 0 ? sliding : config.size({"attention_chunk_size"});
  if (tokens == 0 || !config.flag("use_sliding_window", !reading.type.starts_with("qwen"))) {
    reading.mixers.assign(model.layers, full);
    return;
  }
  model.window = {.tokens = tokens, .chunked = sliding == 0};
  if (!reading.mixers.empty()) return;
  reading.mixers.assign(model.layers, windowed);
  if (config.find("max_window_layers") != nullptr) {
    std::fill_n(reading.mixers.begin(), std::min(model.layers, config.size({"max_window_layers"})), full);
  } else if (reading.family.global_every > 0) {
    const int every = config.size_or({"sliding_window_pattern", "no_rope_layer_interval"}, reading.family.global_every);
    reading.mixers = periodic_kinds(reading, every, every - 1, full, windowed);
  }
}

Experts read_experts(const ConfigView& config, int count) {
  Experts experts{.count = count};
  experts.active = config.needed(
      {"num_experts_per_tok", "experts_per_token", "num_experts_per_token", "top_k_experts", "ffn_config.moe_top_k"});
  experts.ffn_hidden = config.needed(
      {"moe_intermediate_size", "expert_intermediate_size", "intermediate_size", "ffn_config.ffn_hidden_size"});
  experts.latent = config.size({"moe_latent_size"});
  experts.shared = config.size({"n_shared_experts", "num_shared_experts"});
  if (const int width = config.size(
          {"shared_expert_intermediate_size", "shared_intermediate_size", "moe_shared_expert_intermediate_size"})) {
    const bool whole = width % experts.ffn_hidden == 0;
    experts.shared = whole ? width / experts.ffn_hidden : 1;
    experts.shared_ffn_hidden = whole ? 0 : width;
  }
  const ExpertGroups groups{config.size({"n_group"}), config.size({"topk_group"})};
  if (groups.visited > 0 && groups.visited < groups.count && config.text("topk_method") != "greedy") {
    experts.groups = groups;
  }
  return experts;
}

std::vector<std::string_view> place_experts(const Reading& reading) {
  const ConfigView& config = reading.config;
  std::vector<std::string_view> feeds =
      kinds_by_layer(reading, "mlp_layer_types",
                     {{"dense", "mlp"}, {"sparse", "experts"}, {"moe", "experts"}, {"hash_moe", "experts"}});
  if (!feeds.empty()) return feeds;
  const auto& listed = config.list("moe_layer_freq");
  const int first = config.size({"first_k_dense_replace"});
  const int frequency = listed.empty() ? config.size_or({"moe_layer_freq"}, 1) : 1;
  const int step = config.size_or({"decoder_sparse_step", "interleave_moe_layer_step"}, 1);
  for (int i = 0; i < reading.model.layers; ++i) {
    const bool dense =
        i < first || i % frequency != 0 || (i + 1) % step != 0 || (i < std::ssize(listed) && listed[i] == 0);
    feeds.emplace_back(dense ? "mlp" : "experts");
  }
  mark_layers(reading, "mlp_only_layers", "mlp", feeds);
  return feeds;
}

// Cuts the list to its shortest period, where it has that twice.
void shorten_to_period(std::vector<std::string>& kinds) {
  for (std::size_t period = 1; period <= std::min(longest_period, kinds.size() / 2); ++period) {
    if (!std::equal(kinds.begin() + static_cast<std::ptrdiff_t>(period), kinds.end(), kinds.begin())) continue;
    return kinds.resize(period);
  }
}

}  // namespace

std::vector<std::string_view> listed_kinds(const Reading& reading, std::string_view key, KindNames names) {
  const ConfigView& config = reading.config;
  std::vector<std::string> words;
  for (const char letter : config.text(key)) words.emplace_back(1, letter);
  for (const Json& item : config.list(key)) words.push_back(item.is_string() ? item.get<std::string>() : item.dump());
  if (words.empty() && config.is_set(key)) config.reject(key, "it is not a list", "give the model's own config.json");
  std::vector<std::string_view> kinds;
  for (const std::string& word : words) {
    const auto* name = std::ranges::find(names, word, &KindName::written);
    if (name == names.end()) {
      config.reject_architecture(key, reading.type, fmt::format(" with \"{}\" layers", scan::excerpt(word)));
    }
    kinds.push_back(name->kind);
  }
  return kinds;
}

std::vector<std::string_view> kinds_by_layer(const Reading& reading, std::string_view key, KindNames names) {
  std::vector<std::string_view> kinds = listed_kinds(reading, key, names);
  if (kinds.empty()) return kinds;
  if (std::ssize(kinds) < reading.model.layers) {
    reading.config.reject(key, fmt::format("it names {} of the {} layers", kinds.size(), reading.model.layers),
                          "name every layer, or lower num_hidden_layers");
  }
  kinds.resize(reading.model.layers);
  return kinds;
}

std::vector<std::string_view> periodic_kinds(const Reading& reading, int period, int offset, std::string_view rare,
                                             std::string_view usual) {
  std::vector<std::string_view> kinds(reading.model.layers, usual);
  for (int layer = offset; layer < reading.model.layers; layer += period) kinds[layer] = rare;
  return kinds;
}

void mark_layers(const Reading& reading, std::string_view key, std::string_view kind,
                 std::vector<std::string_view>& kinds) {
  for (const Json& layer : reading.config.list(key)) {
    if (!layer.is_number_unsigned()) reading.config.reject(key, "it must list layers", "write their indices, from 0");
    if (layer.get<std::size_t>() < kinds.size()) kinds[layer.get<std::size_t>()] = kind;
  }
}

void read_heads(Reading& reading) {
  const ConfigView& config = reading.config;
  const std::string& type = reading.type;
  Transformer& model = reading.model;
  const bool gemma3 = type == "gemma3";  // its configs leave out whatever equals the class's default
  model.heads = config.size_or({"num_attention_heads", "n_head", "n_heads", "num_heads"}, gemma3 ? 8 : 0);
  const bool multi_query = config.flag("multi_query", type == "falcon" || type == "gptbigcode") &&
                           !config.flag("new_decoder_architecture", false) && config.find("n_head_kv") == nullptr;
  model.kv_heads = multi_query
                       ? 1
                       : config.size_or({"num_key_value_heads", "num_kv_heads", "n_head_kv", "attn_config.kv_n_heads"},
                                        gemma3 ? 4 : model.heads);
  if (const int rank = config.size({"kv_lora_rank"})) {
    model.latent_attention = {config.size({"q_lora_rank"}), rank, config.needed({"qk_nope_head_dim"}),
                              config.size({"qk_rope_head_dim"}), config.needed({"v_head_dim"})};
    model.kv_heads = model.heads;
    model.head_dim = model.latent_attention->v_head_dim;
    return;
  }
  const int even_share = model.hidden % model.heads == 0 ? model.hidden / model.heads : 0;
  model.head_dim = config.size_or({"head_dim", "attention_head_dim"}, type.starts_with("gemma") ? 256 : even_share);
  if (const int width = config.size({"v_head_dim"}); width != model.head_dim) model.v_head_dim = width;
  model.qk_norm = reading.family.qk_norm;
  for (const char* key : {"use_qk_norm", "qk_norm", "qk_layernorm", "attn_config.qk_ln"})
    model.qk_norm |= config.flag(key, false);
}

void read_feeds(Reading& reading) {
  const ConfigView& config = reading.config;
  Transformer& model = reading.model;
  const int count = config.size({"num_local_experts", "num_experts", "n_routed_experts", "ffn_config.moe_num_experts"});
  if (count > 1) model.experts = read_experts(config, count);
  reading.feeds = model.experts ? place_experts(reading) : std::vector<std::string_view>(model.layers, "mlp");

  // Where these two are given, intermediate_size is an expert's.
  model.ffn_hidden = config.size({"intermediate_size_mlp", "dense_intermediate_size"});
  if (model.ffn_hidden > 0) return;
  const double ratio = config.number("expansion_ratio").value_or(config.number("mlp_ratio").value_or(4));
  model.ffn_hidden =
      config.size_or({"intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size", "ffn_config.ffn_hidden_size"},
                     model.experts          ? model.experts->ffn_hidden
                     : reading.family.gated ? 0
                                            : ratio * model.hidden);
}

void read_plain_layers(Reading& reading) {
  read_heads(reading);
  read_windows(reading);
  read_feeds(reading);
}

void settle_layers(Reading& reading) {
  Transformer& model = reading.model;
  std::vector<std::string> kinds;
  kinds.reserve(model.layers);
  for (int layer = 0; layer < model.layers; ++layer) {
    const std::string_view mixer = reading.mixers[layer];
    const std::string_view feed = reading.feeds[layer];
    kinds.push_back(fmt::format("{}{}{}", mixer, mixer.empty() || feed.empty() ? "" : "+", feed));
  }
  settle_layers(model, std::move(kinds));
}

void settle_layers(Transformer& model, std::vector<std::string> kinds) {
  model.layer_kinds = kinds;
  layers::drop_unused_keys(model);
  layers::count_listed_layers(model);
  model.layer_kinds.clear();
  if (layers::layer_pattern(model) == kinds) return;
  shorten_to_period(kinds);
  model.layer_kinds = std::move(kinds);
}

}  // namespace rackcast::configs
