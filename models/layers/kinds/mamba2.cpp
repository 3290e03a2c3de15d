// Mamba-2: a state-space recurrence with a matrix of state for each head, which runs in chunks as matrix products.

#include "models/layers/kinds/kinds.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::layers {
namespace {

void describe_mamba2(const Transformer& model, const Split& split, LayerSteps& layer) {
  const Mamba2& mamba = *model.mamba;
  const double hidden = model.hidden;
  const double heads = 1.0 * mamba.heads / split.tensor;
  const double inner = heads * mamba.head_dim;
  // The inputs, and each group's two vectors that write and read the state. A group is copied, never split.
  const double channels = inner + 2.0 * divide_up(mamba.groups, split.tensor) * mamba.state;
  const double state = inner * mamba.state;

  open_sublayer(model, layer);
  // Beside those, the output's gate and each head's step.
  layer.steps.emplace_back(
      Projection{Projection::Parallel::column, Role::mixer_input, {{hidden, channels + inner + heads}}});
  add_convolution(channels, mamba.conv, layer);
  // Megatron-LM counts 7 operations for each value of the state.
  layer.steps.emplace_back(
      Scan{heads, 3.5 * state, channels + heads, inner, state, mamba.chunk, channels * mamba.conv});
  layer.steps.emplace_back(Elementwise{.values = inner, .operands = 2, .is_norm = true, .between_products = true});
  layer.steps.emplace_back(Projection{Projection::Parallel::row, Role::mixer_output, {{inner, hidden}}});
  // The convolution's bias, the gated norm, and each head's decay, skip and step bias.
  layer.vectors.dense += channels + inner + 3 * heads;
  layer.serving_kernels += 4;  // the norm, the convolution, the state's update and the gated norm
}

std::vector<Divided> divided_mamba2(const Transformer& model) {
  return {{model.mamba->heads, "Mamba heads"}, {model.mamba->groups, "Mamba groups", true}};
}

}  // namespace

extern const Kind mamba2{"mamba", "Mamba-2", describe_mamba2, divided_mamba2, "mamba"};

}  // namespace rackcast::layers
