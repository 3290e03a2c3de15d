#pragma once

#include "models/compute/precision.hpp"
#include "models/layers/transformer.hpp"
#include "scenarios/keys/keys.hpp"

namespace rackcast {

// A workload's `model`: a name, a Hugging Face config.json, or its own keys.
void declare_model(Keys& keys, Transformer& model);

// In the order of `Precision`.
const Names& precision_names();

}  // namespace rackcast
