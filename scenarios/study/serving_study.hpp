#pragma once

#include <optional>
#include <vector>

#include "models/serving/serving.hpp"
#include "scenarios/format/scenario.hpp"
#include "scenarios/format/serving_keys.hpp"
#include "scenarios/study/summary.hpp"

namespace rackcast {

struct PlanRanking;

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

// The cheapest `keep` deployments. Where the plan has some "auto" keys the others hold; a plan with none is set aside.
PlanRanking rank_deployments(const Scenario& scenario, int keep, const EvaluateOptions& options);

// What kind of run this is; `log_error` is left at zero.
LeftOutError describe_run(const ServingJob& job, const Cluster& cluster);

// "compute", "hbm", "network" or "host".
std::string_view limit_name(ServingLimit limit);

void add_outcome_json(Json& result, const ServingOutcome& outcome, const Scenario& scenario);

}  // namespace rackcast
