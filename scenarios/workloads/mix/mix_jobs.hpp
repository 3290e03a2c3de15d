#pragma once

#include <string>
#include <vector>

#include "scenarios/study/result.hpp"

namespace rackcast {

struct JobOfMix {
  Workload workload;
  std::vector<std::string> groups;  // its `group`; empty for all
};

// The mix's scenario, with one of its jobs as the workload.
Scenario scenario_of_job(const Scenario& mix, const MixWorkload::Entry& entry);

// What a job that ran would do with the whole cluster to itself, and what the cluster would cost meanwhile.
struct WholeClusterPace {
  double work_per_s = 0;  // while healthy, in the job's own measure: tokens, steps, bytes
  double goodput = 1;
  double usd_per_hour = 0;
  double copies = 1;  // that the whole cluster amounts to; more than run, where the job pays for only part of it

  double usd_for_work() const { return usd_per_hour / hours(1).value / (work_per_s * goodput); }
};
WholeClusterPace whole_cluster_pace(const Result& job);

// The cost and failures of a cluster whose time is divided among `jobs`, from theirs.
EconomicsResult blend_economics(std::span<const JobResult> jobs, const JobOutput& output);

}  // namespace rackcast
