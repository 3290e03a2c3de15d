#include "models/layers/transformer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/error.hpp"

namespace rackcast {
namespace {

void refuse_model(const char* key, int value, std::string problem, std::string remedy) {
  refuse(fmt::format("workload.model.{}", key), std::to_string(value), std::move(problem), std::move(remedy));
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

double norm_parameters(const Transformer& model) {
  // Models with biases and a position table are of the generation that uses LayerNorm, which has a bias too.
  const bool layer_norm = model.biases == Biases::all && model.learned_positions > 0;
  return (layer_norm ? 2.0 : 1.0) * model.hidden;
}

}  // namespace rackcast
