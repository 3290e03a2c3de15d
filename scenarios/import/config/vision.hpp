#pragma once

#include "models/layers/transformer.hpp"
#include "scenarios/import/config/config_view.hpp"

namespace rackcast::configs {

// Makes the model a vision or video transformer.
void read_patches(const ConfigView& config, Transformer& model);

// The blocks, patch embedding and projectors of a language model's image encoder; biases and norms are left out.
double vision_tower_parameters(const ConfigView& tower, int text_hidden);

}  // namespace rackcast::configs
