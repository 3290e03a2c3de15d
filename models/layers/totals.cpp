// A whole model's figures, summed over its layers' steps.

#include <algorithm>
#include <cmath>

#include "models/compute/operators.hpp"
#include "models/layers/layer_stack.hpp"

namespace rackcast {
namespace {

using layers::LayerSteps;

template <class Figure>
double sum_over_layers(const Transformer& model, Figure figure) {
  const layers::LayerStack stack(model);
  const std::vector<LayerSteps> types = stack.describe({});
  double sum = 0;
  for (int type = 0; type < stack.types(); ++type) sum += stack.count(type) * figure(types[type]);
  return sum;
}

double visited_parameters(const LayerSteps& layer) {
  const layers::Weights weights = layer.weights();
  const auto* routed = layer.find<layers::Routed>();
  return weights.dense + (routed != nullptr ? weights.expert / routed->count * routed->active : 0);
}

double outer_parameters(const Transformer& model) {
  const double hidden = model.hidden;
  const double table = hidden * model.vocab;
  const double input = model.patches ? hidden * static_cast<double>(model.patches->values_per_patch())
                                     : (model.tied_embeddings ? 0 : table);
  return input + table + hidden * model.learned_positions + norm_parameters(model);
}

}  // namespace

double total_parameters(const Transformer& model) {
  return sum_over_layers(model, [](const LayerSteps& layer) { return layer.weights().total(); }) +
         outer_parameters(model) + model.other_parameters;
}

double active_parameters(const Transformer& model) {
  return sum_over_layers(model, visited_parameters) + outer_parameters(model);
}

double kv_values_per_token(const Transformer& model) {
  return sum_over_layers(model, [](const LayerSteps& layer) {
    const auto* attend = layer.find<layers::Attend>();
    return attend != nullptr ? attend->cached_values : 0;
  });
}

Flops training_flops_per_token(const Transformer& model, std::int64_t sequence_length) {
  const auto length = static_cast<double>(sequence_length);
  const double table = static_cast<double>(model.hidden) * model.vocab;
  // A vision model projects every patch and classifies once a sample.
  const double outer =
      model.patches ? static_cast<double>(model.hidden * model.patches->values_per_patch()) + table / length : table;
  const auto keys_seen = [&](double reach) { return model.patches ? reach : causal_keys(length, reach); };
  const double multiplications = sum_over_layers(model, [&](const LayerSteps& layer) {
    double scores = 0;
    if (const auto* attend = layer.find<layers::Attend>()) {
      const double keys =
          std::lerp(keys_seen(length), keys_seen(std::min<double>(length, attend->window)), attend->windowed_share);
      scores = keys * attend->heads * (attend->qk_dim + attend->v_dim);
    }
    return visited_parameters(layer) + scores;
  });
  return {6 * (multiplications + outer)};
}

}  // namespace rackcast
