#pragma once

#include "models/rl/rl.hpp"
#include "scenarios/workloads/rl/rl_keys.hpp"
#include "scenarios/workloads/workload_kind.hpp"

namespace rackcast {

struct RlOutcome {
  RlResult rl;
  Seconds low, high;       // the step time's 90% interval
  bool launchable = true;  // whether the trainer's plan keeps its rules
};

// What kind of run this is; `log_error` is left at zero.
LeftOutError describe_run(const RlJob& job, const Cluster& cluster);

// What the cluster costs for as long as a step takes, failures counted.
double usd_per_step(const Result& result);

class RlKind final : public WorkloadKind {
 public:
  using Job = RlWorkload;
  using Outcome = RlOutcome;

  std::string_view name() const override { return "rl"; }
  std::string plural() const override { return "RL jobs"; }
  void declare(Keys& keys, Scenario& scenario) const override;
  void evaluate(Result& result, const Scenario& asked, const Profile& profile,
                const EvaluateOptions& options) const override;
  void add_json(Json& document, const Result& result) const override;
  std::vector<SweepFigure> sweep_figures(const Json& document) const override;

  bool shares_a_fabric() const override { return true; }
  int gpus_asked(const Scenario& scenario) const override;

  std::string model_name(const Scenario& scenario) const override;
  std::optional<MatrixWork> matrix_work(const Scenario& scenario) const override;

  bool has_plans() const override { return true; }
  PlanRanking rank_plans(const Scenario& asked, int keep, const EvaluateOptions& options) const override;
};

}  // namespace rackcast
