#include "models/layers/kinds/kinds.hpp"

namespace rackcast::layers {

void open_sublayer(const Transformer& model, LayerSteps& layer) {
  const double count = model.norms_per_layer / 2.0;
  layer.steps.emplace_back(Norm{1.0 * model.hidden, count});
  layer.vectors.dense += count * norm_parameters(model);
  ++layer.sublayers;
}

FeedForward feed_forward(const Transformer& model, Role role, double width, int ways) {
  const double hidden = model.hidden;
  const double inner = width / ways;
  const std::size_t ups = model.gated_mlp ? 2 : 1;
  return {{Projection::Parallel::column, role, std::vector(ups, Matrix{hidden, inner}), true},
          {inner, model.gated_mlp},
          {Projection::Parallel::row, role, {{inner, hidden}}},
          model.biases == Biases::all ? static_cast<double>(ups) * inner + hidden / ways : 0};
}

void append(const FeedForward& network, LayerSteps& layer) {
  layer.steps.insert(layer.steps.end(), {network.up, network.activation, network.down});
  layer.vectors.dense += network.biases;
}

Attend within_window(const Transformer& model, Attend attend) {
  if (model.window) {
    attend.window = model.window->tokens;
    attend.windowed_share = 1.0 * model.window->layers / model.layers;
  }
  return attend;
}

}  // namespace rackcast::layers
