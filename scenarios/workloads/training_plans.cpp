#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "scenarios/keys/names.hpp"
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

}  // namespace

PlanRanking TrainingKind::rank_plans(const Scenario& asked, int keep, const EvaluateOptions& options) const {
  Scenario scenario = asked;
  auto& workload = std::get<Job>(scenario.workload);
  const bool sets_aside = !workload.plan.needs_search();
  if (sets_aside) workload.plan = PlanRequest::whole_search();
  const std::shared_ptr<const Profile> profile = profile_of(scenario);
  PlanSearch search =
      search_plans(workload.job, workload.plan, scenario.cluster, *profile, options.simulation(scenario.seed),
                   {.keep = std::max(1, keep), .range = workload.range});

  PlanRanking ranking{{}, {}, search.candidates, search.fitting, search.simulated};
  ranking.megatron = megatron_launch(search.best.front().job, search.best.front().plan, scenario.cluster.node);
  for (FoundPlan& step : search.best) {
    Result result{scenario};
    result.outcome = finish_training(std::move(step), std::get<TrainingWorkload>(result.scenario.workload), scenario,
                                     *profile, result.summary);
    if (ranking.results.empty() && sets_aside) {
      result.summary.warnings.emplace_back(
          R"(the file's plan was set aside; to hold some of its keys, make the others "auto")");
    }
    if (ranking.results.empty() && !ranking.megatron.left_out.empty()) {
      result.summary.warnings.push_back("the Megatron-LM flags leave out " + join_words(ranking.megatron.left_out));
    }
    ranking.reasons.push_back(ranking.results.empty() ? ""
                                                      : why_plan_loses(ranking.results[0].summary, result.summary));
    ranking.results.push_back(std::move(result));
  }
  return ranking;
}

}  // namespace rackcast
