#include "models/layers/transformer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "models/compute/operators.hpp"
#include "sim/arithmetic.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

void refuse_model(const char* key, int value, std::string problem, std::string remedy) {
  refuse(fmt::format("workload.model.{}", key), std::to_string(value), std::move(problem), std::move(remedy));
}

// Everything in the layers that a token passes through when it visits `routed` experts.
double layer_parameters(const Transformer& model, double routed) {
  double count = model.layers * (attention_parameters(model) + norm_parameters(model));
  count += (model.layers - model.expert_layers()) * feed_forward_parameters(model, model.ffn_hidden);
  if (model.experts) {
    const double expert = feed_forward_parameters(model, model.experts->ffn_hidden);
    count += model.expert_layers() * ((routed + model.experts->shared) * expert + router_parameters(model));
  }
  return count;
}

double outer_parameters(const Transformer& model) {
  const double hidden = model.hidden;
  const double table = hidden * model.vocab;
  const double input = model.patches ? hidden * static_cast<double>(model.patches->values_per_patch())
                                     : (model.tied_embeddings ? 0 : table);
  return input + table + hidden * model.learned_positions + norm_parameters(model) / model.norms_per_layer;
}

double kv_values_per_layer(const Transformer& model, int tensor) {
  if (model.latent_attention) return model.latent_attention->kv_lora_rank + model.latent_attention->qk_rope_head_dim;
  return 2.0 * divide_up(model.kv_heads, tensor) * model.head_dim;
}

}  // namespace

std::int64_t Patches::tokens() const {
  const std::int64_t side = image_size / patch_size;
  return side * side * std::max(1, frames / frames_per_patch);
}

std::int64_t Patches::values_per_patch() const {
  return std::int64_t{patch_size} * patch_size * frames_per_patch * channels;
}

int Transformer::qk_head_dim() const {
  return latent_attention ? latent_attention->qk_nope_head_dim + latent_attention->qk_rope_head_dim : head_dim;
}

int Transformer::v_head_dim() const { return latent_attention ? latent_attention->v_head_dim : head_dim; }

void check_model(const Transformer& model) {
  if (model.kv_heads > model.heads || model.heads % model.kv_heads != 0) {
    refuse_model("kv_heads", model.kv_heads, fmt::format("it does not divide the {} heads", model.heads),
                 "use a divisor of heads");
  }
  if (model.experts && model.experts->active > model.experts->count) {
    refuse_model("experts.active", model.experts->active, "a token cannot visit more experts than there are",
                 fmt::format("use at most {}", model.experts->count));
  }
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
}

double attention_parameters(const Transformer& model) {
  const double hidden = model.hidden;
  const double queries = static_cast<double>(model.heads) * model.qk_head_dim();
  const double output = static_cast<double>(model.heads) * model.v_head_dim() * hidden;
  if (const auto& latent = model.latent_attention) {
    const double query = latent->q_lora_rank > 0 ? latent->q_lora_rank * (hidden + 1 + queries) : hidden * queries;
    const double down = hidden * (latent->kv_lora_rank + latent->qk_rope_head_dim) + latent->kv_lora_rank;
    const double up = 1.0 * latent->kv_lora_rank * model.heads * (latent->qk_nope_head_dim + latent->v_head_dim);
    return query + down + up + output;
  }
  const double projected = queries + 2.0 * model.kv_heads * model.head_dim;
  const double biases = (model.biases != Biases::none ? projected : 0) + (model.biases == Biases::all ? hidden : 0);
  return hidden * projected + output + biases;
}

double feed_forward_parameters(const Transformer& model, int width) {
  const double inner = (model.gated_mlp ? 2.0 : 1.0) * width;
  return (inner + width) * model.hidden + (model.biases == Biases::all ? inner + model.hidden : 0);
}

double norm_parameters(const Transformer& model) {
  // Models with biases and a position table are of the generation that uses LayerNorm, which has a bias too.
  const bool layer_norm = model.biases == Biases::all && model.learned_positions > 0;
  return (layer_norm ? 2.0 : 1.0) * model.norms_per_layer * model.hidden;
}

double router_parameters(const Transformer& model) {
  return model.experts ? static_cast<double>(model.experts->count) * model.hidden : 0;
}

double total_parameters(const Transformer& model) {
  return layer_parameters(model, model.experts ? model.experts->count : 0) + outer_parameters(model) +
         model.other_parameters;
}

double active_parameters(const Transformer& model) {
  return layer_parameters(model, model.experts ? model.experts->active : 0) + outer_parameters(model);
}

double kv_values_per_token(const Transformer& model) { return model.layers * kv_values_per_layer(model, 1); }

double kv_values_per_rank(const Transformer& model, double tokens, int tensor) {
  const AttentionWindow window = model.window.value_or(AttentionWindow{});
  const double kept = (model.layers - window.layers) * tokens + window.layers * std::min<double>(tokens, window.tokens);
  return kept * kv_values_per_layer(model, tensor);
}

Flops training_flops_per_token(const Transformer& model, std::int64_t sequence_length) {
  const auto length = static_cast<double>(sequence_length);
  const double table = static_cast<double>(model.hidden) * model.vocab;
  // A vision model projects every patch and classifies once a sample.
  const double outer =
      model.patches ? static_cast<double>(model.hidden * model.patches->values_per_patch()) + table / length : table;
  const double weights = layer_parameters(model, model.experts ? model.experts->active : 0) + outer;

  const AttentionWindow window = model.window.value_or(AttentionWindow{});
  const auto keys_seen = [&](double reach) { return model.patches ? reach : causal_keys(length, reach); };
  const double scores = (model.layers - window.layers) * keys_seen(length) +
                        window.layers * keys_seen(std::min<double>(length, window.tokens));
  return {6 * (weights + scores * model.heads * (model.qk_head_dim() + model.v_head_dim()))};
}

}  // namespace rackcast
