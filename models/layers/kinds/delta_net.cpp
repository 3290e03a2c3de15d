// Gated delta-net, as in Qwen3-Next: linear attention whose state decays, and is corrected by each new key and value.

#include "models/layers/kinds/kinds.hpp"

namespace rackcast::layers {
namespace {

constexpr int delta_net_chunk = 64;  // as in flash-linear-attention's kernels

void describe_delta_net(const Transformer& model, const Split& split, LayerSteps& layer) {
  const DeltaNet& delta = *model.delta_net;
  const double hidden = model.hidden;
  const double heads = 1.0 * delta.value_heads / split.tensor;
  const double keys = 1.0 * delta.key_heads / split.tensor * delta.key_head_dim;
  const double values = heads * delta.value_head_dim;
  const double channels = 2 * keys + values;
  const double state = values * delta.key_head_dim;

  open_sublayer(model, layer);
  // Queries, keys, values and the output's gate; then each head's decay and strength of writing.
  layer.steps.emplace_back(Projection{
      Projection::Parallel::column, Role::mixer_input, {{hidden, channels + values}, {hidden, 2 * heads}}, true});
  add_convolution(channels, delta.conv, layer);
  layer.steps.emplace_back(Elementwise{.values = 2 * keys, .is_norm = true});
  // The state is decayed, read for the key, written, and read for the query.
  layer.steps.emplace_back(
      Scan{heads, 4 * state, channels + 2 * heads, values, state, delta_net_chunk, channels * delta.conv});
  layer.steps.emplace_back(Elementwise{.values = values, .operands = 2, .is_norm = true, .between_products = true});
  layer.steps.emplace_back(Projection{Projection::Parallel::row, Role::mixer_output, {{values, hidden}}});
  layer.vectors.dense += 2 * heads + delta.value_head_dim;  // each head's decay and step bias, and the gated norm
  layer.serving_kernels += 5;  // the norm, the convolution, the gates, the state's update and the gated norm
}

std::vector<Divided> divided_delta_net(const Transformer& model) {
  return {{model.delta_net->key_heads, "delta-net key heads"}};
}

}  // namespace

extern const Kind delta_net{"delta_net", "gated delta-net", describe_delta_net, divided_delta_net, "delta_net"};

}  // namespace rackcast::layers
