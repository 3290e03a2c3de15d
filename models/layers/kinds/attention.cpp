// Multi-head attention, with as many key-value heads as query heads or fewer.

#include "models/layers/kinds/kinds.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::layers {
namespace {

void describe_attention(const Transformer& model, const Split& split, LayerSteps& layer) {
  const double hidden = model.hidden;
  const double width = model.head_dim;
  const double heads = 1.0 * model.heads / split.tensor;
  const double kv_heads = divide_up(model.kv_heads, split.tensor);  // a head is copied, never split
  const double queries = heads * width;
  const double keys = kv_heads * width;

  open_sublayer(model, layer);
  layer.steps.emplace_back(Projection{
      Projection::Parallel::column, Role::mixer_input, {{hidden, queries}, {hidden, keys}, {hidden, keys}}, true});
  if (model.learned_positions == 0) layer.steps.emplace_back(Rotary{queries + keys});
  layer.steps.emplace_back(within_window(model, {heads, kv_heads, width, width, 2 * keys, width, width}));
  layer.steps.emplace_back(Projection{Projection::Parallel::row, Role::mixer_output, {{queries, hidden}}});
  if (model.biases != Biases::none) layer.vectors.dense += queries + 2 * keys;
  if (model.biases == Biases::all) layer.vectors.dense += hidden / split.tensor;
  // The norm, the rotary embedding, the cache's write, and attention in two.
  layer.serving_kernels += 5;
}

}  // namespace

const Kind attention{"attention", describe_attention};

}  // namespace rackcast::layers
