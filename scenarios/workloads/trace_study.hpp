#pragma once

#include "scenarios/workloads/trace_keys.hpp"
#include "scenarios/workloads/workload_kind.hpp"

namespace rackcast {

// The keys of `inspect`.
void add_trace_summary_json(Json& object, const TraceSummary& summary);

class TraceKind final : public WorkloadKind {
 public:
  using Job = TraceWorkload;
  using Outcome = ReplayResult;

  std::string_view name() const override { return "trace"; }
  void declare(Keys& keys, Scenario& scenario) const override;
  void evaluate(Result& result, const Scenario& asked, const Profile& profile,
                const EvaluateOptions& options) const override;
  void add_json(Json& document, const Result& result) const override;
  std::vector<SweepFigure> sweep_figures(const Json& document) const override;

  bool shares_a_fabric() const override { return true; }
  int gpus_asked(const Scenario& scenario) const override;

  // It has its ranks.
  bool suits_any_cluster() const override { return false; }
};

}  // namespace rackcast
