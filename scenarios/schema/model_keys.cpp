#include "scenarios/schema/model_keys.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/layers/layer_order.hpp"
#include "scenarios/import/model_config.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// Far above any model, and low enough that the product of two stays within 64 bits.
constexpr Range model_width{1, 1 << 24};
constexpr Range model_layers{1, 10'000};
constexpr Range model_heads{1, 1 << 14};
constexpr int not_stated = -1;

void declare_experts(Keys& keys, Experts& experts, int ffn_hidden) {
  keys.count({"count", "Routed experts in a layer", required}, experts.count, {1, 1 << 16});
  keys.count({"active", "Routed experts that a token visits", required}, experts.active, {1, 1 << 16});
  keys.assume(experts.ffn_hidden, ffn_hidden);
  keys.count(
      {"ffn_hidden", "Inner width of one expert", ffn_hidden > 0 || keys.describing() ? "the model's" : required},
      experts.ffn_hidden, model_width);
  keys.count({"shared", "Experts that every token visits"}, experts.shared, {0, 1 << 10});
  keys.count({"shared_ffn_hidden", "Inner width of one shared expert", "a routed one's"}, experts.shared_ffn_hidden,
             model_width);
  keys.count({"latent", "Width that a token is projected down to for the routed experts", "none"}, experts.latent,
             model_width);
  keys.assume(experts.dense_layers, not_stated);
  keys.count({"dense_layers", "Leading layers that keep the model's own feed-forward", "0, or as `layer_kinds` says"},
             experts.dense_layers, {0, model_layers.high});
  keys.optional({"groups", "Limits a token to a few groups of experts, and so to a few nodes"}, experts.groups,
                [](Keys& inner, ExpertGroups& groups) {
                  inner.count({"count", "Groups that the experts form", required}, groups.count, {1, 1 << 16});
                  inner.count({"visited", "Groups that a token may visit", required}, groups.visited, {1, 1 << 16});
                });
}

void declare_window(Keys& keys, AttentionWindow& window) {
  keys.count({"tokens", "How far back a token attends", required}, window.tokens);
  keys.assume(window.layers, not_stated);
  keys.count({"layers", "Layers that have the window, spread evenly", "all, or as `layer_kinds` says"}, window.layers,
             {0, model_layers.high});
  keys.flag({"chunked", "Whether a token sees only its own chunk of that many tokens, as in Llama 4"}, window.chunked);
  keys.count({"heads", "Query heads of those layers", "the model's"}, window.heads, model_heads);
  keys.count({"kv_heads", "Their key and value heads", "the model's"}, window.kv_heads, model_heads);
  keys.count({"head_dim", "Width of one of their heads", "the model's"}, window.head_dim, model_heads);
  keys.count({"v_head_dim", "Width of one of their value heads", "the model's"}, window.v_head_dim, model_heads);
  keys.flag({"rotary", "Whether they have rotary embeddings", "the model's"}, window.rotary);
}

void declare_indexer(Keys& keys, Indexer& indexer) {
  keys.count({"heads", "Heads that score the earlier entries", required}, indexer.heads, model_heads);
  keys.count({"head_dim", "Width of one of them", required}, indexer.head_dim, model_heads);
  keys.count({"selected", "Entries that a token then attends to", required}, indexer.selected, model_width);
}

void declare_compressed_attention(Keys& keys, CompressedAttention& shape) {
  keys.count({"q_lora_rank", "Rank of the queries' projection", required}, shape.q_lora_rank, model_width);
  keys.count({"rope_head_dim", "Width of a head's rotary part", required}, shape.rope_head_dim, model_heads);
  keys.count({"output_groups", "Groups of heads in the output's projection", required}, shape.output_groups,
             model_heads);
  keys.count({"output_rank", "Width that each group is narrowed to", required}, shape.output_rank, model_width);
  keys.count({"ratio", "Tokens for each entry of a `compressed` layer"}, shape.ratio, {2, model_heads.high});
  keys.count({"sparse_ratio", "Tokens for each entry of a `compressed_sparse` layer"}, shape.sparse_ratio,
             {2, model_heads.high});
}

void declare_convolution(Keys& keys, int& taps) {
  keys.count({"conv", "Tokens that its convolution spans"}, taps, {1, 1 << 8});
}

void declare_mamba2(Keys& keys, Mamba2& mamba) {
  keys.count({"heads", "Heads of the recurrence", required}, mamba.heads, model_heads);
  keys.count({"head_dim", "Channels of one head"}, mamba.head_dim, model_heads);
  keys.count({"state", "Values of state for each channel"}, mamba.state, model_heads);
  keys.count({"groups", "Groups of heads that share the vectors B and C"}, mamba.groups, model_heads);
  declare_convolution(keys, mamba.conv);
  keys.count({"chunk", "Tokens that the scan takes at once"}, mamba.chunk, model_heads);
}

void declare_mamba1(Keys& keys, Mamba1& mamba) {
  keys.count({"inner", "Channels of the recurrence", required}, mamba.inner, model_width);
  keys.count({"state", "Values of state for each channel"}, mamba.state, model_heads);
  keys.count({"step_rank", "Rank of the step's projection", required}, mamba.step_rank, model_width);
  declare_convolution(keys, mamba.conv);
}

void declare_delta_net(Keys& keys, DeltaNet& delta) {
  keys.count({"key_heads", "Query and key heads", required}, delta.key_heads, model_heads);
  keys.count({"value_heads", "Value heads, each with a state", required}, delta.value_heads, model_heads);
  keys.count({"key_head_dim", "Width of a query or key head"}, delta.key_head_dim, model_heads);
  keys.count({"value_head_dim", "Width of a value head"}, delta.value_head_dim, model_heads);
  declare_convolution(keys, delta.conv);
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

void declare_layer_kinds(Keys& keys, Transformer& model) {
  if (!keys.writing() || !model.layer_kinds.empty()) {
    keys.list({"layer_kinds", "The layers in order, which repeat to fill `layers`: see models.md",
               "attention, then a feed-forward or experts"},
              model.layer_kinds, [](Keys& item, std::string& kinds) {
                item.text({"", "A layer's kinds, such as `mamba` or `window+experts`"}, kinds);
              });
  }
  keys.text({"mtp_kinds", "The kinds of a multi-token prediction layer", "the last layer's"}, model.mtp_kinds);
  keys.count({"residual_streams", "Residual streams that hyper-connections mix"}, model.residual_streams, {1, 16});
  keys.count({"v_head_dim", "Width of a value head", "`head_dim`"}, model.v_head_dim, model_heads);
  keys.flag({"qk_norm", "Whether queries and keys are normalized"}, model.qk_norm);
  keys.flag({"gated_attention", "Whether attention's output has a gate"}, model.gated_attention);
  keys.flag({"rotary", "Whether attention without a position table has rotary embeddings"}, model.rotary);
  keys.flag({"keys_as_values", "Whether one matrix gives keys and values, in attention without a window"},
            model.keys_as_values);
  keys.optional({"latent_attention", "Multi-head latent attention, as in DeepSeek-V3"}, model.latent_attention,
                declare_latent_attention);
  keys.optional({"window", "Sliding-window attention"}, model.window, declare_window);
  keys.optional({"indexer", "Makes attention sparse, as in DeepSeek-V3.2"}, model.indexer, declare_indexer);
  keys.optional({"compressed_attention", "Attention to pooled entries, as in DeepSeek-V4"}, model.compressed_attention,
                declare_compressed_attention);
  keys.optional({"mamba", "The shape of Mamba-2 layers"}, model.mamba, declare_mamba2);
  keys.optional({"mamba1", "The shape of Mamba-1 layers, as in Jamba"}, model.mamba1, declare_mamba1);
  keys.optional({"delta_net", "The shape of gated delta-net layers, as in Qwen3-Next"}, model.delta_net,
                declare_delta_net);
}

// Fills in the counts of windowed and dense layers. Where `layer_kinds` gives them too, the two must agree.
void settle_layer_counts(Transformer& model) {
  Transformer usual = model;
  if (usual.window) usual.window->layers = model.layers;
  if (usual.experts) usual.experts->dense_layers = 0;
  layers::count_listed_layers(usual);
  const auto settle = [&](const char* key, int& stated, int counted) {
    if (stated == not_stated) stated = counted;
    if (model.layer_kinds.empty() || stated == counted) return;
    refuse(fmt::format("workload.model.{}", key), std::to_string(stated),
           fmt::format("layer_kinds gives {} such layers", counted), "remove it, or change layer_kinds");
  };
  if (model.window) settle("window.layers", model.window->layers, usual.window->layers);
  if (model.experts) settle("experts.dense_layers", model.experts->dense_layers, usual.experts->dense_layers);
}

void declare_quantization(Keys& keys, Quantization& stored) {
  static const Names formats{"bf16", "fp8", "int8", "fp4", "mxfp4", "int4"};
  keys.choice({"attention", "Format of the attention and recurrent layers' matrices"}, stored.attention, formats);
  keys.choice({"feed_forward", "Format of the dense feed-forwards and shared experts"}, stored.feed_forward, formats);
  keys.choice({"experts", "Format of the routed experts"}, stored.experts, formats);
  keys.count({"group", "Weights that share a scale in `fp8`, `int8` and `int4`; 0 for a whole row"}, stored.group,
             {0, 65'536});
  keys.text({"unread", "A config's quantization method that Rackcast does not know; serving then needs a `precision`"},
            stored.unread);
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
  declare_layer_kinds(keys, model);
  keys.optional({"patches", "Makes it a vision or video model, whose tokens are patches"}, model.patches,
                declare_patches);
  keys.optional({"quantization", "How the checkpoint stores its weights; only serving reads it"}, model.quantization,
                declare_quantization);
  if (!keys.reading()) return;

  settle_layer_counts(model);
  if (model.ffn_hidden == 0 && model.experts && model.experts->dense_layers == 0) {
    model.ffn_hidden = model.experts->ffn_hidden;
  }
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
  // The list gives these, so they need not be changed along with `layers`.
  if (!model.layer_kinds.empty() && model.window) model.window->layers = not_stated;
  if (!model.layer_kinds.empty() && model.experts) model.experts->dense_layers = not_stated;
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
