#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "scenarios/keys/names.hpp"
#include "scenarios/study/caveats/nearby_batch.hpp"
#include "scenarios/study/search/plans.hpp"
#include "scenarios/verdict/explain.hpp"
#include "scenarios/verdict/wording.hpp"
#include "scenarios/workloads/training_study.hpp"

namespace rackcast {
namespace {

std::string why_plan_loses(const Summary& best, const Summary& other) {
  const double ratio = (other.time / other.amount) / (best.time / best.amount);
  if (ratio <= 1) return "It is as fast as the best.";
  const std::string parts = lost_parts(best, other);
  return fmt::format("It takes {}{}{}.", longer_words(ratio), other.amount == best.amount ? "" : " for the same tokens",
                     parts.empty() ? "" : ": " + parts);
}

PlanRanking rank_on_one_kind(const Scenario& scenario, int keep, const Profile& profile,
                             const EvaluateOptions& options) {
  const auto& workload = std::get<TrainingWorkload>(scenario.workload);
  PlanFinder finder(workload.job, workload.plan, scenario.cluster, profile, options.simulation(scenario.seed));
  PlanSearch search = finder.search({.keep = keep, .range = workload.range});
  PlanRanking ranking{{}, {}, search.candidates, search.fitting, search.simulated};
  for (FoundPlan& step : search.best) {
    Result& result = ranking.results.emplace_back(Result{scenario});
    result.outcome = finish_training(std::move(step), std::get<TrainingWorkload>(result.scenario.workload), scenario,
                                     profile, result.summary);
  }
  note_nearby_batch(ranking.results.front(), scenario, finder, options);
  return ranking;
}

void add_launch(PlanRanking& ranking) {
  Result& best = ranking.results.front();
  const auto& workload = std::get<TrainingWorkload>(best.scenario.workload);
  const TrainingJob& job = workload.job;
  const Plan& plan = std::get<TrainingOutcome>(best.outcome).step.plan;
  const Node& node = best.summary.use.cluster.node;
  std::vector<std::string>& warnings = best.summary.warnings;
  ranking.megatron = megatron_launch(job, plan, node, workload.stage_layers);
  if (job.software.base == "pytorch") {
    ranking.torchtitan = torchtitan_launch(job, plan, node, workload.stage_layers);
    if (ranking.torchtitan.left_out.empty()) return;
    warnings.push_back("TorchTitan has no flag for " + join_words(ranking.torchtitan.left_out, "or") +
                       "; that is for the recipe which --config names");
    return;
  }
  if (job.software.base != "megatron-core") {
    warnings.push_back(fmt::format(
        "the step was timed under {}, and the flags state its plan for today's Megatron-LM, whose time would differ",
        job.software.base));
  }
  if (!ranking.megatron.left_out.empty()) {
    warnings.push_back("the Megatron-LM flags leave out " + join_words(ranking.megatron.left_out));
  }
}

}  // namespace

PlanRanking TrainingKind::rank_plans(const Scenario& asked, int keep, const EvaluateOptions& options) const {
  Scenario scenario = asked;
  auto& workload = std::get<Job>(scenario.workload);
  const bool sets_aside = !workload.plan.needs_search();
  if (sets_aside) {
    workload.plan = PlanRequest::whole_search();
    workload.stage_groups.clear();
    workload.stage_layers.clear();
  }
  const auto rank = is_offered_kinds(scenario) ? rank_across_kinds : rank_on_one_kind;
  PlanRanking ranking = rank(scenario, std::max(1, keep), *profile_of(scenario), options);

  Result& best = ranking.results.front();
  add_launch(ranking);
  if (sets_aside) {
    best.summary.warnings.emplace_back(
        R"(the file's plan was set aside; to hold some of its keys, make the others "auto")");
  }
  for (const Result& result : ranking.results) {
    ranking.reasons.push_back(&result == &best ? "" : why_plan_loses(best.summary, result.summary));
  }
  return ranking;
}

}  // namespace rackcast
