#pragma once

#include "models/science/science.hpp"
#include "scenarios/workloads/science/science_keys.hpp"
#include "scenarios/workloads/workload_kind.hpp"

namespace rackcast {

struct ScienceOutcome {
  ScienceResult step;
  Seconds low, high;  // the 90% interval of the step's time
};

// "hpl", "hpcg", or the solver's name.
std::string code_name(const ScienceJob& job);
// What kind of run this is; `log_error` is left at zero.
LeftOutError describe_run(const ScienceJob& job, const Cluster& cluster);

class ScienceKind final : public WorkloadKind {
 public:
  using Job = ScienceWorkload;
  using Outcome = ScienceOutcome;

  std::string_view name() const override { return "science"; }
  std::string plural() const override { return "scientific codes"; }
  void declare(Keys& keys, Scenario& scenario) const override;
  void evaluate(Result& result, const Scenario& asked, const Profile& profile,
                const EvaluateOptions& options) const override;
  void add_json(Json& document, const Result& result) const override;
  std::vector<SweepFigure> sweep_figures(const Json& document) const override;

  bool shares_a_fabric() const override { return true; }
  int gpus_asked(const Scenario& scenario) const override;

  std::string work_name(const Scenario& scenario) const override;
  std::string work_key() const override { return "workload.code"; }
  bool paced_by_output() const override { return true; }
  std::optional<double> unshared_error(const Result& a, const Result& b) const override;
};

}  // namespace rackcast
