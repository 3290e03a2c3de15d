#pragma once

#include "models/economics.hpp"
#include "scenarios/keys/keys.hpp"

namespace rackcast {

// Declares a scenario's top-level `cost`, `reliability`, `storage` and `loader`. `gpus` names those of its nodes.
void declare_economics(Keys& keys, Economics& economics, const std::vector<std::string>& gpus);

}  // namespace rackcast
