#include "scenarios/schema/model_keys.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/import/model_config.hpp"

namespace rackcast {
namespace {

// Far above any model, and low enough that the product of two stays within 64 bits.
constexpr Range model_width{1, 1 << 24};
constexpr Range model_layers{1, 10'000};
constexpr Range model_heads{1, 1 << 14};

void declare_experts(Keys& keys, Experts& experts, int ffn_hidden) {
  keys.count({"count", "Routed experts in a layer", required}, experts.count, {1, 1 << 16});
  keys.count({"active", "Routed experts that a token visits", required}, experts.active, {1, 1 << 16});
  keys.assume(experts.ffn_hidden, ffn_hidden);
  keys.count(
      {"ffn_hidden", "Inner width of one expert", ffn_hidden > 0 || keys.describing() ? "the model's" : required},
      experts.ffn_hidden, model_width);
  keys.count({"shared", "Experts of the same width that every token visits"}, experts.shared, {0, 1 << 10});
  keys.count({"dense_layers", "Leading layers that keep the model's own feed-forward"}, experts.dense_layers,
             {0, model_layers.high});
}

void declare_latent_attention(Keys& keys, LatentAttention& latent) {
  keys.count({"q_lora_rank", "Rank of the queries' projection; 0 projects them directly"}, latent.q_lora_rank,
             {0, model_width.high});
  keys.count({"kv_lora_rank", "Width of the cached latent", required}, latent.kv_lora_rank, model_width);
  keys.count({"qk_nope_head_dim", "Width of a query or key head, without its rotary part", required},
             latent.qk_nope_head_dim, model_heads);
  keys.count({"qk_rope_head_dim", "Width of the rotary part", required}, latent.qk_rope_head_dim,
             {0, model_heads.high});
  keys.count({"v_head_dim", "Width of a value head", required}, latent.v_head_dim, model_heads);
}

void declare_patches(Keys& keys, Patches& patches) {
  keys.count({"image_size", "Pixels a side"}, patches.image_size, {1, 1 << 14});
  keys.count({"patch_size", "Pixels a side of one patch"}, patches.patch_size, {1, 1 << 10});
  keys.count({"frames", "Frames in a sample"}, patches.frames, {1, 1 << 14});
  keys.count({"frames_per_patch", "Frames that one patch spans"}, patches.frames_per_patch, {1, 1 << 8});
  keys.count({"channels", "Values in a pixel"}, patches.channels, {1, 1 << 10});
}

void declare_transformer(Keys& keys, Transformer& model) {
  static const Names biases{"none", "qkv", "all"};
  keys.assume(model.name, "model");
  keys.text({"name", "What reports call it", "that of its base or file"}, model.name);
  keys.count({"layers", "Transformer blocks", required}, model.layers, model_layers);
  keys.count({"hidden", "Width of the residual stream", required}, model.hidden, model_width);
  keys.count({"heads", "Query heads", required}, model.heads, model_heads);
  keys.assume(model.kv_heads, model.heads);
  keys.count({"kv_heads", "Key and value heads", "`heads`"}, model.kv_heads, model_heads);
  const bool head_dim_given =
      keys.count({"head_dim", "Width of one head", "`hidden` ÷ `heads`"}, model.head_dim, model_heads);
  keys.count({"ffn_hidden", "Inner width of the feed-forward", "required, unless the experts give one"},
             model.ffn_hidden, model_width);
  keys.flag({"gated_mlp", "Whether the feed-forward has a gate, and so three matrices"}, model.gated_mlp);
  keys.count({"vocab", "Tokens in the vocabulary, or a vision model's classes", required}, model.vocab, model_width);
  keys.flag({"tied_embeddings", "Whether input and output share one table"}, model.tied_embeddings);
  keys.choice({"biases", "Which projections have a bias"}, model.biases, biases);
  keys.count({"norms_per_layer", "Normalizations in a block"}, model.norms_per_layer, {1, 16});
  keys.count({"learned_positions", "Rows of a position table; 0 for rotary embeddings"}, model.learned_positions,
             {0, model_width.high});
  keys.number({"other_parameters", "Parameters that count in the total but never run, such as a vision tower's"},
              model.other_parameters, {0, 1e15});
  keys.optional({"experts", "Makes it a mixture of experts"}, model.experts,
                [&](Keys& inner, Experts& experts) { declare_experts(inner, experts, model.ffn_hidden); });
  keys.optional({"latent_attention", "Multi-head latent attention, as in DeepSeek-V3"}, model.latent_attention,
                declare_latent_attention);
  keys.optional({"window", "Sliding-window attention"}, model.window, [&](Keys& inner, AttentionWindow& window) {
    inner.count({"tokens", "How far back a token attends", required}, window.tokens);
    inner.assume(window.layers, model.layers);
    inner.count({"layers", "Layers that have the window", "all"}, window.layers, {0, model_layers.high});
  });
  keys.optional({"patches", "Makes it a vision or video model, whose tokens are patches"}, model.patches,
                declare_patches);
  if (!keys.reading()) return;

  if (model.ffn_hidden == 0 && model.experts && model.experts->dense_layers == 0) {
    model.ffn_hidden = model.experts->ffn_hidden;
  }
  if (model.ffn_hidden == 0) keys.reject("ffn_hidden", "it is missing", "add the inner width of the feed-forward");
  if (!head_dim_given) {
    if (model.hidden % model.heads != 0 && !model.latent_attention) {
      keys.reject("heads", fmt::format("it does not divide hidden, {}", model.hidden), "change it, or give head_dim");
    }
    model.head_dim = std::max(1, model.hidden / model.heads);
  }
  check_model(model);
}

bool import_as_model_keys(const Json& document, const std::string& path, Json& keys) {
  if (!is_model_config(document)) return false;
  Transformer model = import_model_config(document, path);
  keys = write_keys([&](Keys& writer) { declare_transformer(writer, model); });
  return true;
}

}  // namespace

void declare_model(Keys& keys, Transformer& model) {
  keys.named(
      {"model", "The transformer; a file may also be a Hugging Face config.json", required}, "models",
      [&](Keys& inner) { declare_transformer(inner, model); }, import_as_model_keys);
}

const Names& precision_names() {
  static const Names names{"fp32", "tf32", "bf16", "fp16", "fp8", "fp4"};
  return names;
}

}  // namespace rackcast
