#pragma once

#include "models/dataflow/job.hpp"
#include "scenarios/keys/keys.hpp"

namespace rackcast {

void declare_workload(Keys& keys, DataflowJob& job, const Cluster& cluster);

}  // namespace rackcast
