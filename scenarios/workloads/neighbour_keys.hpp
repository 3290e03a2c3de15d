#pragma once

#include "scenarios/keys/keys.hpp"

namespace rackcast {

struct Scenario;

// The scenario's `neighbours`, whose cluster is complete. They come before its own workload, which gets what they
// leave.
void declare_neighbours(Keys& keys, Scenario& scenario);
// The keys of its `workload`, beside them.
void declare_workload_among_neighbours(Keys& keys, Scenario& scenario);

}  // namespace rackcast
