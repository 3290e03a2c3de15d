#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/search/plans.hpp"
#include "scenarios/verdict/explain.hpp"
#include "scenarios/verdict/wording.hpp"
#include "scenarios/workloads/training_study.hpp"

namespace rackcast {
namespace {

std::string why_plan_loses(const Summary& best, const Summary& other) {
  if (other.time <= best.time) return "It is as fast as the best.";
  const std::string parts = lost_parts(best, other);
  return fmt::format("It takes {}{}.", longer_words(other.time / best.time), parts.empty() ? "" : ": " + parts);
}

}  // namespace

PlanRanking TrainingKind::rank_plans(const Scenario& asked, int keep, const EvaluateOptions& options) const {
  Scenario scenario = asked;
  auto& workload = std::get<Job>(scenario.workload);
  const bool sets_aside = !workload.plan.needs_search();
  if (sets_aside) workload.plan = PlanRequest::whole_search();
  const std::shared_ptr<const Profile> profile = profile_of(scenario);
  PlanSearch search = search_plans(workload.job, workload.plan, scenario.cluster, *profile,
                                   options.search(scenario.seed), {std::max(1, keep)});
  if (options.every_rank || options.record_timeline) {
    for (TrainingResult& step : search.best) {
      step = simulate_training(workload.job, step.plan, scenario.cluster, *profile, options.simulation(scenario.seed));
    }
    std::ranges::stable_sort(search.best, {}, &TrainingResult::step_time);
  }

  PlanRanking ranking{{}, {}, search.candidates, search.fitting, search.simulated};
  ranking.megatron_flags = megatron_flags(workload.job, search.best.front().plan);
  for (TrainingResult& step : search.best) {
    Result result{scenario};
    result.outcome = finish_training(std::move(step), std::get<TrainingWorkload>(result.scenario.workload), scenario,
                                     *profile, result.summary);
    if (ranking.results.empty() && sets_aside) {
      result.summary.warnings.emplace_back(
          R"(the file's plan was set aside; to hold some of its keys, make the others "auto")");
    }
    if (ranking.results.empty() && workload.job.lora) {
      result.summary.warnings.emplace_back("the Megatron-LM flags give the layout alone: they add no LoRA adapters");
    }
    add_economics(result);
    ranking.reasons.push_back(ranking.results.empty() ? ""
                                                      : why_plan_loses(ranking.results[0].summary, result.summary));
    ranking.results.push_back(std::move(result));
  }
  return ranking;
}

}  // namespace rackcast
