// Multi-head attention, with as many key-value heads as query heads or fewer, over the whole past or a window.

#include "models/layers/kinds/kinds.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::layers {
namespace {

struct Heads {
  int queries, keys, width, value_width;
  bool rotary;
};

Heads heads_of(const Transformer& model, bool windowed) {
  const AttentionWindow own = windowed ? *model.window : AttentionWindow{};
  const auto either = [](int stated, int usual) { return stated > 0 ? stated : usual; };
  const int width = either(own.head_dim, model.head_dim);
  return {either(own.heads, model.heads), either(own.kv_heads, model.kv_heads), width,
          either(own.v_head_dim, either(model.v_head_dim, width)),
          own.rotary.value_or(model.rotary && model.learned_positions == 0 && !model.patches)};
}

template <bool windowed>
void describe_attention(const Transformer& model, const Split& split, LayerSteps& layer) {
  const Heads whole = heads_of(model, windowed);
  const double hidden = model.hidden;
  const double width = whole.width;
  const double value_width = whole.value_width;
  const double heads = 1.0 * whole.queries / split.tensor;
  const double kv_heads = divide_up(whole.keys, split.tensor);  // a head is copied, never split
  const double queries = heads * width;
  const double keys = kv_heads * width;
  const double values = kv_heads * value_width;
  const double outputs = heads * value_width;

  // The queries' matrix also gives the output's gate.
  std::vector<Matrix> inputs{{hidden, queries + (model.gated_attention ? outputs : 0)}, {hidden, keys}};
  if (windowed || !model.keys_as_values) inputs.push_back({hidden, values});
  const Attend attend{heads, kv_heads, width, value_width, keys + values, width, value_width};

  open_sublayer(model, layer);
  layer.steps.emplace_back(Projection{Projection::Parallel::column, Role::mixer_input, inputs, true});
  if (model.qk_norm) {
    layer.steps.emplace_back(Elementwise{.values = queries + keys, .is_norm = true});
    layer.vectors.dense += 2 * width;
    layer.serving_kernels += 2;
  }
  if (whole.rotary) layer.steps.emplace_back(Rotary{queries + keys});
  layer.steps.emplace_back(windowed ? within_window(model, attend) : attend);
  if (model.gated_attention) {
    layer.steps.emplace_back(Elementwise{.values = outputs, .operands = 2, .between_products = true});
    layer.serving_kernels += 1;
  }
  layer.steps.emplace_back(Projection{Projection::Parallel::row, Role::mixer_output, {{outputs, hidden}}});
  if (model.biases != Biases::none) {
    for (const Matrix& matrix : inputs) layer.vectors.dense += matrix.outputs;
  }
  if (model.biases == Biases::all) layer.vectors.dense += hidden / split.tensor;
  // The norm, the cache's write, attention in two, and whatever tells it the positions.
  layer.serving_kernels += whole.rotary || model.learned_positions > 0 ? 5 : 4;
}

std::vector<Divided> divided_window_heads(const Transformer& model) {
  return {{heads_of(model, true).queries, "heads"}};
}

}  // namespace

extern const Kind attention{"attention",   "attention", describe_attention<false>,
                            divided_heads, "",          "qk_norm gated_attention rotary v_head_dim keys_as_values"};
extern const Kind windowed_attention{
    "window",
    "windowed attention",
    describe_attention<true>,
    divided_window_heads,
    "window",
    "qk_norm gated_attention rotary v_head_dim window.heads window.kv_heads window.head_dim window.v_head_dim "
    "window.rotary"};

}  // namespace rackcast::layers
