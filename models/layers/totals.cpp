// A whole model's figures, summed over its layers' steps.

#include "models/compute/operators.hpp"
#include "models/layers/layer_stack.hpp"

namespace rackcast {
namespace {

using layers::LayerSteps;

template <class Figure>
double sum_over_layers(const Transformer& model, int mtp_layers, Figure figure) {
  const layers::LayerStack stack(model, mtp_layers);
  const std::vector<LayerSteps> types = stack.describe({});
  double sum = mtp_layers > 0 ? mtp_layers * figure(types[stack.mtp_type()]) : 0;
  for (int type = 0; type < stack.types(); ++type) sum += stack.count(type) * figure(types[type]);
  return sum;
}

template <class Step, class Figure>
double sum_over_steps(const Transformer& model, Figure figure) {
  return sum_over_layers(model, 0, [&](const LayerSteps& layer) { return layer.sum<Step>(figure); });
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
  // The weights with which several residual streams are summed for the head.
  const double streams = model.residual_streams;
  const double merge = streams > 1 ? streams * (streams * hidden + 1) + 1 : 0;
  return input + table + hidden * model.learned_positions + norm_parameters(model) + merge;
}

// Of one token with the others of its sequence.
double mixing_multiplications(const LayerSteps& layer, double length, bool causal) {
  const auto scores = [&](const layers::Attend& attend) {
    return attend.keys_seen(length, causal) * attend.heads * (attend.qk_dim + attend.v_dim);
  };
  const auto choice = [&](const layers::Index& index) {
    return (causal ? causal_keys(length, length) : length) / index.compression * index.heads * index.dim;
  };
  return layer.sum<layers::Attend>(scores) + layer.sum<layers::Index>(choice) +
         layer.sum<layers::Scan>([](const layers::Scan& scan) { return scan.multiplications; });
}

}  // namespace

double total_parameters(const Transformer& model, int mtp_layers) {
  return sum_over_layers(model, mtp_layers, [](const LayerSteps& layer) { return layer.weights().total(); }) +
         outer_parameters(model) + model.other_parameters;
}

double active_parameters(const Transformer& model, int mtp_layers) {
  return sum_over_layers(model, mtp_layers, visited_parameters) + outer_parameters(model);
}

double kv_values_per_token(const Transformer& model) {
  return sum_over_steps<layers::Attend>(model, [](const layers::Attend& attend) {
    return attend.cached_values *
           ((attend.window > 0 ? 1 : 0) + (attend.compression > 0 ? 1.0 / attend.compression : 0));
  });
}

Bytes kv_bytes_per_token(const Transformer& model, double value_bytes) {
  const auto keys = [](const layers::Index& index) { return index.cached_values / index.compression; };
  return {kv_values_per_token(model) * value_bytes + sum_over_steps<layers::Index>(model, keys)};
}

Bytes state_bytes_per_sequence(const Transformer& model) {
  return {sum_over_steps<layers::Scan>(model, [](const layers::Scan& scan) { return scan.served_bytes(); })};
}

Flops training_flops_per_token(const Transformer& model, std::int64_t sequence_length, int mtp_layers) {
  const auto length = static_cast<double>(sequence_length);
  const double table = static_cast<double>(model.hidden) * model.vocab;
  // A vision model projects every patch and classifies once a sample. Each prediction layer passes the head again.
  const double outer = model.patches
                           ? static_cast<double>(model.hidden * model.patches->values_per_patch()) + table / length
                           : table * (1 + mtp_layers);
  const double multiplications = sum_over_layers(model, mtp_layers, [&](const LayerSteps& layer) {
    return visited_parameters(layer) + mixing_multiplications(layer, length, !model.patches);
  });
  return {6 * (multiplications + outer)};
}

}  // namespace rackcast
