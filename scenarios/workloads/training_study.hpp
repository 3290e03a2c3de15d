#pragma once

#include "models/training/span/span.hpp"
#include "scenarios/workloads/training_keys.hpp"
#include "scenarios/workloads/workload_kind.hpp"

namespace rackcast {

// A batch close to the job's own, that its GPUs run more quickly.
struct NearbyBatch {
  std::int64_t batch = 0;
  int gpus = 0;
  double speed = 1;  // in tokens a second, as a multiple of the job's
};

struct TrainingOutcome {
  TrainingResult step;  // with the loader's stall, if any, as one more part
  Seconds low, high;    // the step time's 90% interval
  double tokens_per_s = 0;
  LoaderStall stall;
  bool searched = false;   // whether the plan was chosen rather than stated
  bool launchable = true;  // whether it keeps its trainer's rules
  // Of a job that spans kinds of node, in the pipeline's order.
  struct Span {
    std::string groups, gpu;
    KindShare share;
  };
  std::vector<Span> spans;
  std::optional<NearbyBatch> nearby;
};

// The second half of evaluating, for a step that has been simulated already. It leaves `workload` stating what ran.
TrainingOutcome finish_training(FoundPlan found, TrainingWorkload& workload, const Scenario& scenario,
                                const Profile& profile, Summary& summary);

// Whether the scenario's job is offered several kinds of node. Throws InputError where only its plan says so.
bool is_offered_kinds(const Scenario& scenario);
// The GPUs that it is offered, of every kind.
int gpus_offered(const Scenario& scenario);
// The best `keep` results of such a job, or the one of its stated plan, without their economics.
PlanRanking rank_across_kinds(const Scenario& asked, int keep, const Profile& profile, const EvaluateOptions& options);

class TrainingKind final : public WorkloadKind {
 public:
  using Job = TrainingWorkload;
  using Outcome = TrainingOutcome;

  std::string_view name() const override { return "training"; }
  void declare(Keys& keys, Scenario& scenario) const override;
  void evaluate(Result& result, const Scenario& asked, const Profile& profile,
                const EvaluateOptions& options) const override;
  void add_json(Json& document, const Result& result) const override;
  std::vector<SweepFigure> sweep_figures(const Json& document) const override;

  bool shares_a_fabric() const override { return true; }
  bool spans_groups() const override { return true; }
  int gpus_asked(const Scenario& scenario) const override;

  std::string model_name(const Scenario& scenario) const override;
  std::optional<Scenario> borrow_plan(const Result& fast, const Result& slow) const override;
  std::optional<MatrixWork> matrix_work(const Scenario& scenario) const override;

  bool has_plans() const override { return true; }
  PlanRanking rank_plans(const Scenario& asked, int keep, const EvaluateOptions& options) const override;

  bool exports() const override { return true; }
  StepTrace trace_step(const Scenario& scenario, const EvaluateOptions& options) const override;
};

}  // namespace rackcast
