#pragma once

#include <optional>
#include <vector>

#include "models/layers/layer_order.hpp"
#include "sim/error.hpp"

namespace rackcast::layers {

// A model as a list of layers. Layers of the same kinds are of one type, which is described and timed once.
class LayerStack {
 public:
  static constexpr int most_types = 8;

  // The model must outlive it.
  explicit LayerStack(const Transformer& model, int mtp_layers = 0);

  const Transformer& model() const { return model_; }
  int layers() const { return static_cast<int>(order_.size()); }
  int types() const { return static_cast<int>(types_.size()); }
  int type_of(int layer) const { return order_[layer]; }
  int count(int type) const { return counts_[type]; }

  // Multi-token prediction layers follow the last layer. They are of a type of their own, and count in none of the
  // above but `types`.
  int mtp_layers() const { return mtp_layers_; }
  int mtp_type() const { return types() - 1; }

  // By type.
  std::vector<LayerSteps> describe(const Split& split) const;
  const LayerType& kinds(int type) const { return types_[type]; }

  // Names `workload.plan.tensor`, where that many ranks cannot share some layer's heads or groups.
  std::optional<Fault> split_fault(const Split& split) const;

 private:
  const Transformer& model_;
  int mtp_layers_;
  std::vector<LayerType> types_;
  std::vector<int> counts_;
  std::vector<int> order_;
};

}  // namespace rackcast::layers
