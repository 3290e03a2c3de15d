#pragma once

#include "models/training/job_setup.hpp"
#include "models/training/work/work.hpp"

namespace rackcast::training {

// Clipping and the update of the weights that a rank of that stage trains, with the step's own idle time.
PartTimes optimizer_step(const JobSetup& setup, const RankShare& share, const BlockCounts& stage);

}  // namespace rackcast::training
