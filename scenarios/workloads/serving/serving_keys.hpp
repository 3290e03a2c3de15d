#pragma once

#include <string>

#include "models/serving/job.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/workloads/serving/arrival_keys.hpp"

namespace rackcast {

struct ServingWorkload {
  ServingJob job;
  ArrivalsSource arrivals;
};

void declare_workload(Keys& keys, ServingWorkload& workload, const Cluster& cluster);
void declare_serving_plan(Keys& keys, ServingPlan& plan);

// Each in the order of its enum.
const Names& load_kind_names();
const Names& statistic_names();

// On the job's GPUs, beside its prefill pool; 0 where the plan leaves their shape to the search.
int replicas_that_fit(const ServingJob& job);

}  // namespace rackcast
