#include "scenarios/workloads/science/science_study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/science/parameters.hpp"
#include "scenarios/study/result.hpp"
#include "scenarios/study/uncertainty.hpp"
#include "scenarios/verdict/wording.hpp"
#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {
namespace {

// Only runs of the same code say how well it is predicted.
Uncertainty science_uncertainty(const ScienceJob& job, const Cluster& cluster, const Profile& profile) {
  if (job.code == ScienceCode::solver && !knows_solver(profile)) {
    // A judgement: codes of one kind differ this much in what they make of a processor.
    return {
        0.5, 2, {"no run of this solver has been fitted, so its time may be off by a factor of two: calibrate on one"}};
  }
  const LeftOutError run = describe_run(job, cluster);
  std::vector<LeftOutError> errors;
  for (const LeftOutError& error : profile.errors) {
    if (error.workload == run.workload && error.software == run.software) errors.push_back(error);
  }
  return uncertainty_of(run, errors);
}

}  // namespace

std::string code_name(const ScienceJob& job) {
  if (job.code == ScienceCode::solver) return job.solver.name;
  return job.code == ScienceCode::hpl ? "hpl" : "hpcg";
}

LeftOutError describe_run(const ScienceJob& job, const Cluster& cluster) {
  const bool own = job.code == ScienceCode::solver;
  const bool crosses = cluster.has_fabric() && job.gpus > cluster.node.local_gpus();
  return {.workload = "science",
          .architecture = cluster.node.gpu.architecture,
          .software = own ? "solver" : code_name(job),
          .technology = crosses ? cluster.fabric.technology.name : "",
          .precision = own && job.solver.precision == SolverPrecision::fp32 ? "fp32" : "fp64",
          .gpus = job.gpus};
}

// A solver that nobody has timed may favour either processor by as much as its own time may be off.
std::optional<double> ScienceKind::unshared_error(const Result& a, const Result& b) const {
  const auto untimed = [](const Result& result) {
    return std::get<Job>(result.scenario.workload).job.code == ScienceCode::solver &&
           !knows_solver(*profile_of(result.scenario));
  };
  if (a.scenario.cluster.node.gpu.architecture == b.scenario.cluster.node.gpu.architecture) return std::nullopt;
  return untimed(a) || untimed(b) ? std::optional(1.0) : std::nullopt;
}

int ScienceKind::gpus_asked(const Scenario& scenario) const { return std::get<Job>(scenario.workload).job.gpus; }

void ScienceKind::declare(Keys& keys, Scenario& scenario) const {
  declare_workload(keys, std::get<Job>(scenario.workload), scenario.cluster);
}

// A benchmark is compared by its rate at any size, and a solver only on one problem.
std::string ScienceKind::work_name(const Scenario& scenario) const {
  const ScienceJob& job = std::get<Job>(scenario.workload).job;
  if (job.code != ScienceCode::solver) return job.code == ScienceCode::hpl ? "HPL" : "HPCG";
  return fmt::format("{} on {} points", job.solver.name, count_words(job.solver.points));
}

void ScienceKind::evaluate(Result& result, const Scenario& asked, const Profile& profile,
                           const EvaluateOptions& options) const {
  const auto& workload = std::get<Job>(asked.workload);
  const ScienceJob& job = workload.job;
  ScienceResult step = simulate_science(job, asked.cluster, profile, options.simulation(asked.seed));
  const Uncertainty uncertainty = science_uncertainty(job, asked.cluster, profile);
  const bool own = job.code == ScienceCode::solver;

  Summary& summary = result.summary;
  summary.time = step.step_time;
  summary.amount = own ? 1 : step.layout.work.value / 1e12;
  summary.fastest = step.fastest;
  summary.slowest = step.slowest;
  summary.work = own ? "step" : (job.code == ScienceCode::hpl ? "solve" : "CG iteration");
  summary.parts = step.breakdown;
  summary.tiers = step.tiers;
  summary.fits = step.layout.fits;
  summary.use = {asked.cluster, job.gpus, step.busy_share};
  summary.output.per_second = summary.amount / step.step_time.value;
  summary.output.unit = own ? "steps" : "teraflop";
  if (workload.steps) summary.output.healthy_run_time = step.step_time * *workload.steps;
  summary.warnings = step.warnings;
  summary.warnings.insert(summary.warnings.end(), uncertainty.warnings.begin(), uncertainty.warnings.end());

  const Seconds low = std::min(step.step_time * uncertainty.low_factor, step.fastest);
  const Seconds high = std::max(step.step_time * uncertainty.high_factor, step.slowest);
  result.outcome = ScienceOutcome{std::move(step), low, high};
}

void ScienceKind::add_json(Json& document, const Result& result) const {
  const auto& outcome = std::get<Outcome>(result.outcome);
  const ScienceResult& step = outcome.step;
  const ScienceLayout& layout = step.layout;
  const ScienceJob& job = std::get<Job>(result.scenario.workload).job;
  document["code"] = code_name(job);
  document["flops_per_s"] = step.rate().value;
  document["flops_interval_per_s"] =
      Json::array({(layout.work / outcome.high).value, (layout.work / outcome.low).value});
  document["share_of_peak"] = step.rate() / step.peak;
  document["step_time_s"] = step.step_time.value;
  document["step_time_interval_s"] = Json::array({outcome.low.value, outcome.high.value});
  document["step_time_over_hashes_s"] = Json::array({step.fastest.value, step.slowest.value});
  document["breakdown_s"] = breakdown_json(step.breakdown);
  document["ranks"] = layout.ranks;
  document["process_grid"] = layout.process_grid;
  if (job.code == ScienceCode::hpl) {
    document["matrix_order"] = layout.matrix_order;
    document["block_size"] = layout.block_size;
  }
  if (job.code == ScienceCode::hpcg) document["local_grid"] = layout.local_grid;
  Json& memory = document["memory"];
  memory["peak_bytes"] = layout.memory.value > 0 ? whole_number_json(layout.memory.value) : Json();
  memory["capacity_bytes"] = whole_number_json(layout.capacity.value);
  memory["in_host_bytes"] = whole_number_json(layout.in_host.value);
  memory["fits"] = layout.fits;
  document["tiers"] = tiers_json(step.tiers);
}

std::vector<SweepFigure> ScienceKind::sweep_figures(const Json& document) const {
  // A benchmark's problem grows with the cluster, so its rate comes first.
  const bool sized = document.contains("matrix_order") || document.contains("local_grid");
  return figures_at(document, {{nullptr, sized ? "flops_per_s" : "step_time_s"},
                               {nullptr, sized ? "step_time_s" : "flops_per_s"},
                               {nullptr, "share_of_peak"},
                               {"memory", "peak_bytes"}});
}

}  // namespace rackcast
