#pragma once

#include <optional>

#include "models/science/job.hpp"
#include "scenarios/keys/keys.hpp"
#include "topologies/hardware/cluster.hpp"

namespace rackcast {

struct ScienceWorkload {
  ScienceJob job;
  std::optional<double> steps;
};

void declare_workload(Keys& keys, ScienceWorkload& workload, const Cluster& cluster);

}  // namespace rackcast
