#include "models/layers/transformer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "models/layers/layer_order.hpp"
#include "sim/arithmetic.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

void refuse_model(const char* key, int value, std::string problem, std::string remedy) {
  refuse(fmt::format("workload.model.{}", key), std::to_string(value), std::move(problem), std::move(remedy));
}

void check_divides(const char* key, int value, int count, std::string_view counted) {
  if (count % value == 0) return;
  refuse_model(key, value, fmt::format("it does not divide the {} {}", count, counted),
               fmt::format("use a divisor of {}", counted));
}

void check_experts(const Experts& experts) {
  if (experts.active > experts.count) {
    refuse_model("experts.active", experts.active, "a token cannot visit more experts than there are",
                 fmt::format("use at most {}", experts.count));
  }
  if (experts.shared_ffn_hidden > 0 && experts.shared == 0) {
    refuse_model("experts.shared_ffn_hidden", experts.shared_ffn_hidden, "there is no shared expert",
                 "remove it, or set experts.shared");
  }
  if (!experts.groups) return;
  const auto [count, visited] = *experts.groups;
  check_divides("experts.groups.count", count, experts.count, "experts");
  if (visited > count) {
    refuse_model("experts.groups.visited", visited, "there are fewer groups", fmt::format("use at most {}", count));
  }
  if (const int size = experts.count / count; visited * size < experts.active) {
    refuse_model("experts.groups.visited", visited,
                 fmt::format("they hold {} experts, and a token visits {}", visited * size, experts.active),
                 fmt::format("use at least {}, or set experts.groups to null", divide_up(experts.active, size)));
  }
}

void check_heads(const Transformer& model) {
  check_divides("kv_heads", model.kv_heads, model.heads, "heads");
  if (const auto& window = model.window) {
    const int kv_heads = window->kv_heads > 0 ? window->kv_heads : model.kv_heads;
    check_divides("window.kv_heads", kv_heads, window->heads > 0 ? window->heads : model.heads, "heads");
  }
  if (model.keys_as_values && model.v_head_dim > 0 && model.v_head_dim != model.head_dim) {
    refuse_model("v_head_dim", model.v_head_dim, "with keys_as_values, a value is as wide as a key", "remove it");
  }
  if (model.mamba) check_divides("mamba.groups", model.mamba->groups, model.mamba->heads, "Mamba heads");
  if (const auto& delta = model.delta_net) {
    check_divides("delta_net.key_heads", delta->key_heads, delta->value_heads, "value heads");
  }
  if (const auto& compressed = model.compressed_attention) {
    check_divides("compressed_attention.output_groups", compressed->output_groups, model.heads, "heads");
    if (model.kv_heads != 1) {
      refuse_model("kv_heads", model.kv_heads, "compressed attention has one head of keys and values", "use 1");
    }
    if (compressed->rope_head_dim > model.head_dim) {
      refuse_model("compressed_attention.rope_head_dim", compressed->rope_head_dim, "a head is narrower",
                   fmt::format("use at most {}", model.head_dim));
    }
  }
}

}  // namespace

std::int64_t Patches::tokens() const {
  const std::int64_t side = image_size / patch_size;
  return side * side * std::max(1, frames / frames_per_patch);
}

std::int64_t Patches::values_per_patch() const {
  return std::int64_t{patch_size} * patch_size * frames_per_patch * channels;
}

void check_model(const Transformer& model) {
  check_heads(model);
  if (model.experts) check_experts(*model.experts);
  if (model.experts && model.experts->dense_layers > model.layers) {
    refuse_model("experts.dense_layers", model.experts->dense_layers, "the model has fewer layers",
                 fmt::format("use at most {}", model.layers));
  }
  if (model.window && model.window->layers > model.layers) {
    refuse_model("window.layers", model.window->layers, "the model has fewer layers",
                 fmt::format("use at most {}", model.layers));
  }
  if (model.patches && model.patches->patch_size > model.patches->image_size) {
    refuse_model("patches.patch_size", model.patches->patch_size, "a patch is larger than the image",
                 fmt::format("use at most {}", model.patches->image_size));
  }
  layers::check_layer_kinds(model);
}

double norm_parameters(const Transformer& model) {
  // Models with biases and a position table are of the generation that uses LayerNorm, which has a bias too.
  const bool layer_norm = model.biases == Biases::all && model.learned_positions > 0;
  return (layer_norm ? 2.0 : 1.0) * model.hidden;
}

}  // namespace rackcast
