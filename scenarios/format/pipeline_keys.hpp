#pragma once

#include "models/pipeline/job.hpp"
#include "scenarios/format/keys.hpp"

namespace rackcast {

void declare_workload(Keys& keys, PipelineJob& job, const Cluster& cluster);

}  // namespace rackcast
