#pragma once

#include <memory>
#include <string>
#include <vector>

#include "scenarios/workloads/workload_kind.hpp"

// A mix is measured in units of work. One unit is what a dollar buys on the first variant, when that dollar is spent on
// the jobs by their shares. See docs/mixes.md.

namespace rackcast {

constexpr double units_in_a_mix = 1e6;  // a mix's `Summary::amount`

struct JobOfMix;  // in mix_jobs.hpp, since it holds a workload of any kind

struct MixWorkload {
  struct Entry {
    std::string name;
    double share = 0;  // as written: the shares need not add up to 1
    std::shared_ptr<const JobOfMix> job;
  };
  std::vector<Entry> jobs;
};

struct MixOutcome {
  std::vector<JobResult> jobs;
  std::string measured_by;  // the variant whose spending the shares are of; empty for this one
};

class MixKind final : public WorkloadKind {
 public:
  using Job = MixWorkload;
  using Outcome = MixOutcome;

  std::string_view name() const override { return "mix"; }
  std::string plural() const override { return "mixes"; }
  void declare(Keys& keys, Scenario& scenario) const override;
  void evaluate(Result& result, const Scenario& asked, const Profile& profile,
                const EvaluateOptions& options) const override;
  void add_json(Json& document, const Result& result) const override;
  std::vector<SweepFigure> sweep_figures(const Json& document) const override;

  bool spans_groups() const override { return true; }

  std::span<const JobResult> jobs(const Result& result) const override;
  std::optional<EconomicsResult> own_economics(const Result& result) const override;
  bool measures_by_first() const override { return true; }
  void measure_by(Result& result, const Result& first) const override;

  std::string work_name(const Scenario& scenario) const override;
  std::string work_key() const override { return "workload.jobs"; }
  std::vector<std::string> cluster_bound_keys(const Scenario& scenario) const override;
};

}  // namespace rackcast
