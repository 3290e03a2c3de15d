#pragma once

#include "models/collectives/collective.hpp"
#include "scenarios/keys/keys.hpp"

namespace rackcast {

void declare_workload(Keys& keys, CollectiveJob& job, const Cluster& cluster);

}  // namespace rackcast
