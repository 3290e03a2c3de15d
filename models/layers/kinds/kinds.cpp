#include "models/layers/kinds/kinds.hpp"

#include <array>

namespace rackcast::layers {

extern const Kind attention, windowed_attention, latent_attention, windowed_latent_attention, sparse_attention,
    reusing_sparse_attention, compressed_attention, compressed_sparse_attention, compressed_window, mamba2, mamba1,
    delta_net, mlp, experts;

std::span<const Kind* const> all_kinds() {
  static constexpr std::array kinds{&attention,
                                    &windowed_attention,
                                    &latent_attention,
                                    &windowed_latent_attention,
                                    &sparse_attention,
                                    &reusing_sparse_attention,
                                    &compressed_attention,
                                    &compressed_sparse_attention,
                                    &compressed_window,
                                    &mamba2,
                                    &mamba1,
                                    &delta_net,
                                    &mlp,
                                    &experts};
  return kinds;
}

void open_sublayer(const Transformer& model, LayerSteps& layer) {
  const double hidden = model.hidden;
  if (const double streams = model.residual_streams; streams > 1) {
    // Hyper-connections. A small product gives each token the weights with which the streams are summed into the
    // sublayer's input, take its output, and mix with each other.
    const double weights = streams * (streams + 2);
    layer.steps.emplace_back(Projection{Projection::Parallel::whole, Role::router, {{streams * hidden, weights}}});
    layer.steps.emplace_back(Elementwise{.values = hidden, .operands = streams, .on_own_tokens = true});
    // It reads the streams that the sum has kept already, and writes them anew.
    layer.steps.emplace_back(Elementwise{.values = 2 * streams * hidden, .operands = 0, .on_own_tokens = true});
    layer.vectors.dense += weights + 3;
    layer.serving_kernels += 2;
  }
  const double count = model.norms_per_layer / 2.0;
  layer.steps.emplace_back(Norm{hidden, count});
  layer.vectors.dense += count * norm_parameters(model);
  ++layer.sublayers;
}

FeedForward feed_forward(const Transformer& model, Role role, double outer, double width, int ways) {
  const double inner = width / ways;
  const std::size_t ups = model.gated_mlp ? 2 : 1;
  return {{Projection::Parallel::column, role, std::vector(ups, Matrix{outer, inner}), true},
          {inner, model.gated_mlp},
          {Projection::Parallel::row, role, {{inner, outer}}},
          model.biases == Biases::all ? static_cast<double>(ups) * inner + outer / ways : 0};
}

void append(const FeedForward& network, LayerSteps& layer) {
  layer.steps.insert(layer.steps.end(), {network.up, network.activation, network.down});
  layer.vectors.dense += network.biases;
}

Attend within_window(const Transformer& model, Attend attend) {
  attend.window = model.window->tokens;
  attend.chunked = model.window->chunked;
  attend.compression = 0;
  return attend;
}

std::vector<Divided> divided_heads(const Transformer& model) { return {{model.heads, "heads"}}; }

void add_latent_norm(double width, LayerSteps& layer) {
  layer.steps.emplace_back(
      Elementwise{.values = width, .is_norm = true, .on_own_tokens = true, .between_products = true});
  layer.vectors.dense += width;
}

void add_indexer(const Transformer& model, double query_inputs, int compression, LayerSteps& layer) {
  const double heads = model.indexer->heads;
  const double width = model.indexer->head_dim;
  // The queries, and a weight for each head's score. Every rank must choose the same entries, so none of it is split.
  layer.steps.emplace_back(Projection{
      Projection::Parallel::whole, Role::mixer_input, {{query_inputs, heads * width}, {1.0 * model.hidden, heads}}});
  // A key is cached in 8 bits, with a scale of 4 bytes.
  layer.steps.emplace_back(Index{heads, width, compression, model.indexer->selected, width + 4});
  // The key's norm, the rotary embedding, the cast to 8 bits, the cache's write, the scores and the choice.
  layer.serving_kernels += 6;
}

void add_convolution(double channels, int taps, LayerSteps& layer) {
  layer.steps.emplace_back(Elementwise{.values = channels});
  layer.vectors.dense += channels * taps;
}

}  // namespace rackcast::layers
