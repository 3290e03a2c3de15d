#pragma once

#include <optional>
#include <vector>

#include "models/serving/serving.hpp"
#include "scenarios/workloads/serving/serving_keys.hpp"
#include "scenarios/workloads/workload_kind.hpp"

namespace rackcast {

// One deployment under one load.
struct LoadPoint {
  int concurrency = 0;  // 0 unless a closed loop
  double requests_per_s = 0;
  double output_tokens_per_s = 0;
};

struct ServingOutcome {
  ServingResult served;
  double low = 0, high = 0;             // the throughput's 90% interval
  bool load_searched = false;           // whether the load was found from the target rather than stated
  std::optional<LoadPoint> highest;     // that meets the target, where any does
  std::vector<FrontierPoint> frontier;  // only where it was asked for
};

// Of a million output tokens, at the result's prices.
double usd_per_million_at(const FrontierPoint& point, const Result& result);

// A search is always folded; only what it found is worth a timeline or the slow reference.
void simulate_again(ServingResult& served, ServingJob job, const Scenario& scenario, const Profile& profile,
                    const EvaluateOptions& options);
// The second half of evaluating, for a deployment that has been simulated already.
ServingOutcome finish_serving(ServingResult served, ServingJob& job, const Scenario& scenario, const Profile& profile,
                              const EvaluateOptions& options, Summary& summary);

// What kind of run this is; `log_error` is left at zero.
LeftOutError describe_run(const ServingJob& job, const Cluster& cluster);

// "compute", "hbm", "network" or "host".
std::string_view limit_name(ServingLimit limit);

class ServingKind final : public WorkloadKind {
 public:
  using Job = ServingWorkload;
  using Outcome = ServingOutcome;

  std::string_view name() const override { return "serving"; }
  void declare(Keys& keys, Scenario& scenario) const override;
  void evaluate(Result& result, const Scenario& asked, const Profile& profile,
                const EvaluateOptions& options) const override;
  void add_json(Json& document, const Result& result) const override;
  std::vector<SweepFigure> sweep_figures(const Json& document) const override;

  bool shares_a_fabric() const override { return true; }
  int gpus_asked(const Scenario& scenario) const override;
  void forget_size(Json& keys, const Scenario& scenario) const override;

  std::string model_name(const Scenario& scenario) const override;
  bool paced_by_output() const override { return true; }
  std::optional<Verdict> judge(const std::vector<Result>& results) const override;

  bool has_plans() const override { return true; }
  PlanRanking rank_plans(const Scenario& asked, int keep, const EvaluateOptions& options) const override;
};

}  // namespace rackcast
