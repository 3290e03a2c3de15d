// The start of a multi-token prediction layer: it joins the hidden state with the next token's embedding.

#include "models/layers/kinds/kinds.hpp"

namespace rackcast::layers {
namespace {

void describe_mtp_merge(const Transformer& model, const Split& /*split*/, LayerSteps& layer) {
  const double hidden = model.hidden;
  layer.steps.emplace_back(Elementwise{.values = 2 * hidden, .is_norm = true, .on_own_tokens = true});
  layer.steps.emplace_back(Projection{Projection::Parallel::whole, Role::mlp, {{2 * hidden, hidden}}});
  layer.vectors.dense += 3 * norm_parameters(model);  // those two, and one before the shared head
  layer.serving_kernels += 3;
}

}  // namespace

const Kind mtp_merge{"mtp_merge", "prediction", describe_mtp_merge};

}  // namespace rackcast::layers
