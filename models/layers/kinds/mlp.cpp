// A dense feed-forward, gated or plain.

#include "models/layers/kinds/kinds.hpp"

namespace rackcast::layers {
namespace {

void describe_mlp(const Transformer& model, const Split& split, LayerSteps& layer) {
  open_sublayer(model, layer);
  append(feed_forward(model, Role::mlp, model.hidden, model.ffn_hidden, split.tensor), layer);
  layer.serving_kernels += 2;  // the norm and the activation
}

}  // namespace

extern const Kind mlp{"mlp", "feed-forward", describe_mlp};

}  // namespace rackcast::layers
