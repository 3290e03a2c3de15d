#pragma once

#include "scenarios/workloads/collective_keys.hpp"
#include "scenarios/workloads/workload_kind.hpp"

namespace rackcast {

class CollectiveKind final : public WorkloadKind {
 public:
  using Job = CollectiveJob;
  using Outcome = CollectiveResult;

  std::string_view name() const override { return "collective"; }
  void declare(Keys& keys, Scenario& scenario) const override;
  void evaluate(Result& result, const Scenario& asked, const Profile& profile,
                const EvaluateOptions& options) const override;
  void add_json(Json& document, const Result& result) const override;
  std::vector<SweepFigure> sweep_figures(const Json& document) const override;

  bool shares_a_fabric() const override { return true; }
  int gpus_asked(const Scenario& scenario) const override;
};

}  // namespace rackcast
