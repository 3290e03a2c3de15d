#pragma once

#include "models/rl/parameters.hpp"
#include "models/rl/rl.hpp"

namespace rackcast {

// The rollout's time for each step that it delivers, with the framework's share of every iteration.
Seconds rollout_pace(const RolloutRun& run, const RlParameters& fitted);

// Everything that a report needs of one arrangement.
RlResult describe_rl_step(const RlSite& site, RlWork work);

}  // namespace rackcast
