#pragma once

#include "models/training/training.hpp"

namespace rackcast {

// The step time and memory alone, from one hash and without the contention between layers and other traffic. It follows
// a parameter much as the full simulation does, several times sooner.
TrainingResult sketch_training(const TrainingJob& job, const Plan& plan, const Cluster& cluster, const Profile& profile,
                               std::uint64_t seed);

}  // namespace rackcast
