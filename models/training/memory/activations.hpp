#pragma once

#include <vector>

#include "models/training/rank_share.hpp"

namespace rackcast::training {

// What one layer saves of one micro-batch for its backward pass.
struct LayerActivations {
  Bytes all;
  Bytes kept;       // on the GPU, after recomputation and offloading have taken their parts
  Bytes offloaded;  // to the host
  Bytes scratch;    // gradients and buffers in flight while it runs backward
};

LayerActivations layer_activations(const RankShare& share, Block layer);
// By block, for every type of layer, recomputed and not. They depend only on how a layer is split and run.
std::vector<LayerActivations> activations_by_block(const RankShare& share, int types);

// Whether the modules of selective recomputation run that step of the layer again.
bool is_recomputed(const RankShare& share, const layers::LayerSteps& layer, const layers::Step& step);

}  // namespace rackcast::training
