#pragma once

#include <cstdint>

#include "models/neighbours/rhythm.hpp"
#include "models/training/step/step_model.hpp"

namespace rackcast::training {

// What the step is to other jobs: its stages folded, with the traffic of every replica.
Rhythm step_rhythm(const StepModel& step, std::uint64_t hash_seed);

}  // namespace rackcast::training
