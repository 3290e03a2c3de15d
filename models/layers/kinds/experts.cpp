// A mixture of experts: routed feed-forwards, and perhaps shared ones that every token visits. Latent experts work on a
// narrower projection of the token, which is also all that travels to them.

#include "models/layers/kinds/kinds.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::layers {
namespace {

void describe_experts(const Transformer& model, const Split& split, LayerSteps& layer) {
  const Experts& mixture = *model.experts;
  const double hidden = model.hidden;
  const double width = mixture.latent > 0 ? mixture.latent : hidden;
  const FeedForward one = feed_forward(model, Role::expert, width, mixture.ffn_hidden, split.expert_tensor);
  const int local = divide_up(mixture.count, split.expert);
  const ExpertGroups groups = mixture.groups.value_or(ExpertGroups{});
  const auto project = [&](double inputs, double outputs) {
    if (mixture.latent == 0) return;
    layer.steps.emplace_back(Projection{Projection::Parallel::whole, Role::mlp, {{inputs, outputs}}});
  };

  open_sublayer(model, layer);
  project(hidden, width);
  layer.steps.emplace_back(Routed{mixture.count,
                                  mixture.active,
                                  local,
                                  {hidden, 1.0 * mixture.count},
                                  one.up,
                                  one.activation,
                                  one.down,
                                  groups.count,
                                  groups.visited});
  project(width, hidden);
  layer.vectors.expert += one.biases * local;
  if (mixture.shared > 0) append(feed_forward(model, Role::mlp, hidden, mixture.shared_width(), split.tensor), layer);
  layer.serving_kernels += 2;  // the norm and the activation
}

}  // namespace

extern const Kind experts{"experts", "expert", describe_experts, nullptr, "experts"};

}  // namespace rackcast::layers
