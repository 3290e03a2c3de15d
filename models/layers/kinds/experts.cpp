// A mixture of experts: routed feed-forwards, and perhaps shared ones that every token visits.

#include "models/layers/kinds/kinds.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::layers {
namespace {

void describe_experts(const Transformer& model, const Split& split, LayerSteps& layer) {
  const Experts& mixture = *model.experts;
  const FeedForward one = feed_forward(model, Role::expert, mixture.ffn_hidden, split.expert_tensor);
  const int local = divide_up(mixture.count, split.expert);

  open_sublayer(model, layer);
  layer.steps.emplace_back(Routed{mixture.count,
                                  mixture.active,
                                  local,
                                  {1.0 * model.hidden, 1.0 * mixture.count},
                                  one.up,
                                  one.activation,
                                  one.down});
  layer.vectors.expert += one.biases * local;
  if (mixture.shared > 0) {
    append(feed_forward(model, Role::mlp, 1.0 * mixture.shared * mixture.ffn_hidden, split.tensor), layer);
  }
  layer.serving_kernels += 2;  // the norm and the activation
}

}  // namespace

const Kind experts{"experts", describe_experts};

}  // namespace rackcast::layers
