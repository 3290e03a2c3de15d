#pragma once

#include "models/economics.hpp"
#include "scenarios/keys/keys.hpp"

namespace rackcast {

// Declares a scenario's top-level `cost`, `reliability`, `storage` and `loader`. `cluster` has been read already.
void declare_economics(Keys& keys, Economics& economics, const Cluster& cluster);

}  // namespace rackcast
