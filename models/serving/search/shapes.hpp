#pragma once

#include <vector>

#include "models/serving/job.hpp"

namespace rackcast {

// The shapes of one replica that `asked` allows within the job's GPUs, smallest first. Of what it leaves open, only
// what the server can start is offered.
std::vector<ServingPlan> replica_shapes(const ServingJob& job, const ServingPlan& asked);

// Without NICs, a replica must stay inside a scale-up domain.
bool links_allow(const ServingPlan& shape, const Cluster& cluster);
// How many such replicas `gpus` hold. One that fits a scale-up domain is not made to straddle two.
int replicas_within(int gpus, const ServingPlan& shape, const Cluster& cluster);

}  // namespace rackcast
