#include "models/layers/layer_stack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>

namespace rackcast::layers {

LayerStack::LayerStack(const Transformer& model, int mtp_layers) : model_(model), mtp_layers_(mtp_layers) {
  const std::vector<std::string> pattern = layer_pattern(model);
  std::vector<std::string_view> names;  // by type
  order_.reserve(model.layers);
  for (int layer = 0; layer < model.layers; ++layer) {
    const std::string_view name = pattern[layer % pattern.size()];
    const auto type = static_cast<int>(std::ranges::find(names, name) - names.begin());
    if (type == types()) {
      names.push_back(name);
      types_.push_back(read_layer_type(name));
      counts_.push_back(0);
    }
    ++counts_[type];
    order_.push_back(type);
  }
  if (mtp_layers == 0) return;
  LayerType predicting = model.mtp_kinds.empty() ? types_[order_.back()] : read_layer_type(model.mtp_kinds);
  predicting.insert(predicting.begin(), &mtp_merge);
  types_.push_back(predicting);
  counts_.push_back(0);
}

std::vector<LayerSteps> LayerStack::describe(const Split& split) const {
  std::vector<LayerSteps> described;
  for (const LayerType& type : types_) {
    LayerSteps& layer = described.emplace_back();
    for (const Kind* kind : type) kind->describe(model_, split, layer);
  }
  return described;
}

std::optional<Fault> LayerStack::split_fault(const Split& split) const {
  for (const LayerType& type : types_) {
    for (const Kind* kind : type) {
      if (kind->divided == nullptr) continue;
      for (const auto& [count, what, may_be_copied] : kind->divided(model_)) {
        if (count % split.tensor == 0 || (may_be_copied && split.tensor % count == 0)) continue;
        return Fault{{},
                     "workload.plan.tensor",
                     std::to_string(split.tensor),
                     fmt::format("it does not divide the {} {}", count, what),
                     fmt::format("use a divisor {}of {}", may_be_copied ? "or a multiple " : "", count)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace rackcast::layers
