#pragma once

#include "models/dataflow/dataflow.hpp"
#include "scenarios/workloads/dataflow_keys.hpp"
#include "scenarios/workloads/workload_kind.hpp"

namespace rackcast {

// For people: "parse-events, on the cores of cluster (branchy code)".
std::string binding_words(const DataflowResult& outcome);

class DataflowKind final : public WorkloadKind {
 public:
  using Job = DataflowJob;
  using Outcome = DataflowResult;

  std::string_view name() const override { return "pipeline"; }
  void declare(Keys& keys, Scenario& scenario) const override;
  void evaluate(Result& result, const Scenario& asked, const Profile& profile,
                const EvaluateOptions& options) const override;
  void add_json(Json& document, const Result& result) const override;
  std::vector<SweepFigure> sweep_figures(const Json& document) const override;

  std::vector<const Cluster*> other_clusters(const Scenario& scenario) const override;
  // It has its pools.
  bool suits_any_cluster() const override { return false; }

  std::string work_name(const Scenario& scenario) const override;
  std::string work_key() const override { return "workload.item"; }
  std::optional<double> unshared_error(const Result& a, const Result& b) const override;
  // Where all keep up with their arrivals, the fastest has the lowest p99 latency; otherwise it is one that is not
  // overloaded, with the most items a second.
  std::optional<Verdict> judge(const std::vector<Result>& results) const override;
};

}  // namespace rackcast
