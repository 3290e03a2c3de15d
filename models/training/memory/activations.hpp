#pragma once

#include "models/training/rank_share.hpp"

namespace rackcast::training {

// What one layer keeps of one micro-batch for its backward pass.
struct LayerActivations {
  Bytes all;
  Bytes kept;     // after recomputation has dropped its part
  Bytes scratch;  // gradients in flight while it runs backward
};

LayerActivations layer_activations(const RankShare& share, const layers::LayerSteps& layer);

}  // namespace rackcast::training
