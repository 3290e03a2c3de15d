#pragma once

#include "models/flows/flows.hpp"
#include "scenarios/workloads/workload_kind.hpp"

namespace rackcast {

class FlowsKind final : public WorkloadKind {
 public:
  using Job = FlowsJob;
  using Outcome = FlowsResult;

  std::string_view name() const override { return "flows"; }
  std::string plural() const override { return "flows"; }
  void declare(Keys& keys, Scenario& scenario) const override;
  void evaluate(Result& result, const Scenario& asked, const Profile& profile,
                const EvaluateOptions& options) const override;
  void add_json(Json& document, const Result& result) const override;
  std::vector<SweepFigure> sweep_figures(const Json& document) const override;
  std::string traffic_name(int demand) const override { return "flow " + std::to_string(demand); }
  bool shares_a_fabric() const override { return true; }
  int gpus_asked(const Scenario& scenario) const override;
  bool drives_nics() const override { return true; }
  // Its flows name NICs of one cluster.
  bool suits_any_cluster() const override { return false; }
};

}  // namespace rackcast
