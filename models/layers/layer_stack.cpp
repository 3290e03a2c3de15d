#include "models/layers/layer_stack.hpp"

#include <algorithm>

namespace rackcast::layers {

LayerStack::LayerStack(const Transformer& model, int mtp_layers) : model_(model), mtp_layers_(mtp_layers) {
  const Kind* mixer = model.latent_attention ? &latent_attention : &attention;
  const Type dense{mixer, &mlp};
  const Type routed{mixer, &experts};
  for (int layer = 0; layer < model.layers; ++layer) {
    add(model.experts && layer >= model.experts->dense_layers ? routed : dense);
  }
  if (mtp_layers == 0) return;
  Type predicting = types_[order_.back()];
  predicting.insert(predicting.begin(), &mtp_merge);
  types_.push_back(predicting);
  counts_.push_back(0);
}

void LayerStack::add(const Type& type) {
  const auto index = static_cast<int>(std::ranges::find(types_, type) - types_.begin());
  if (index == types()) {
    types_.push_back(type);
    counts_.push_back(0);
  }
  ++counts_[index];
  order_.push_back(index);
}

std::vector<LayerSteps> LayerStack::describe(const Split& split) const {
  std::vector<LayerSteps> described;
  for (const Type& type : types_) {
    LayerSteps& layer = described.emplace_back();
    for (const Kind* kind : type) kind->describe(model_, split, layer);
  }
  return described;
}

}  // namespace rackcast::layers
