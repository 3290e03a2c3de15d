#pragma once

#include <optional>
#include <string>

#include "scenarios/schema/scenario.hpp"

namespace rackcast {

// How one of a queue's workloads runs on some GPUs.
struct JobTiming {
  Workload workload;  // with the plan that was found
  std::string plan;
  Seconds step, unit;  // of one `Summary::work`, and of one token or item
  std::optional<Seconds> whole_run;
  int gpus = 0;  // that the plan uses; 0 for all
  double busy_share = 0, uplink_load = 0;
};

// As the shard of a job array keeps it. `job` is the scenario that it ran in, without its workload.
Json timing_json(const JobTiming& timing, Scenario job);
JobTiming timing_from(const Json& json, Scenario job);

}  // namespace rackcast
