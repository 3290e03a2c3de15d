#pragma once

#include <optional>
#include <vector>

#include "models/serving/serving.hpp"
#include "scenarios/schema/scenario.hpp"
#include "scenarios/study/summary.hpp"
#include "scenarios/workloads/serving_keys.hpp"

namespace rackcast {

// One deployment under one load.
struct LoadPoint {
  int concurrency = 0;  // 0 unless a closed loop
  double requests_per_s = 0;
  double output_tokens_per_s = 0;
  Seconds tpot;  // mean
};

struct ServingOutcome {
  ServingResult served;
  double low = 0, high = 0;          // the throughput's 90% interval
  bool load_searched = false;        // whether the load was found from the target rather than stated
  std::optional<LoadPoint> highest;  // that meets the target, where any does
  std::vector<LoadPoint> curve;      // under more and more clients; only with a timeline
};

// Replaces an open plan or load, in `workload`, with what was found.
ServingOutcome evaluate_workload(ServingWorkload& workload, const Scenario& scenario, const Profile& profile,
                                 const EvaluateOptions& options, Summary& summary);
// A search is always folded; only what it found is worth a timeline or the slow reference.
void simulate_again(ServingResult& served, ServingJob job, const Scenario& scenario, const Profile& profile,
                    const EvaluateOptions& options);
// The second half of `evaluate_workload`, for a deployment that has been simulated already.
ServingOutcome finish_serving(ServingResult served, ServingJob& job, const Scenario& scenario, const Profile& profile,
                              const EvaluateOptions& options, Summary& summary);

// What kind of run this is; `log_error` is left at zero.
LeftOutError describe_run(const ServingJob& job, const Cluster& cluster);

// "compute", "hbm", "network" or "host".
std::string_view limit_name(ServingLimit limit);

void add_outcome_json(Json& result, const ServingOutcome& outcome, const Scenario& scenario);

}  // namespace rackcast
