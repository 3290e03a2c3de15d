// Mamba-1, as in Jamba: every channel has a short state with decays of its own, so the scan is no matrix product.

#include "models/layers/kinds/kinds.hpp"

namespace rackcast::layers {
namespace {

void describe_mamba1(const Transformer& model, const Split& split, LayerSteps& layer) {
  const Mamba1& mamba = *model.mamba1;
  const double hidden = model.hidden;
  const double inner = 1.0 * mamba.inner / split.tensor;
  const double state = inner * mamba.state;
  const double rank = mamba.step_rank;
  // The step's low-rank form, and the two vectors that write and read the state.
  const double selection = rank + 2.0 * mamba.state;

  open_sublayer(model, layer);
  layer.steps.emplace_back(Projection{Projection::Parallel::column, Role::mixer_input, {{hidden, 2 * inner}}});
  add_convolution(inner, mamba.conv, layer);
  layer.steps.emplace_back(Projection{Projection::Parallel::row, Role::mixer_input, {{inner, selection}}});
  add_latent_norm(selection, layer);
  layer.steps.emplace_back(Projection{Projection::Parallel::column, Role::mixer_input, {{rank, inner}}});
  // It reads each channel's input, step and gate. Its operations are counted as Mamba-2's.
  layer.steps.emplace_back(
      Scan{inner, 3.5 * state, 3 * inner + 2.0 * mamba.state, inner, state, 0, inner * mamba.conv});
  layer.steps.emplace_back(Projection{Projection::Parallel::row, Role::mixer_output, {{inner, hidden}}});
  // The decays, and each channel's convolution bias, step bias and skip.
  layer.vectors.dense += state + 3 * inner;
  layer.serving_kernels += 6;  // four norms, the convolution and the state's update
}

std::vector<Divided> divided_mamba1(const Transformer& model) { return {{model.mamba1->inner, "Mamba channels"}}; }

}  // namespace

extern const Kind mamba1{"mamba1", "Mamba-1", describe_mamba1, divided_mamba1, "mamba1"};

}  // namespace rackcast::layers
