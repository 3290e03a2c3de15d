#include <fmt/core.h>

#include <utility>

#include "scenarios/study/search/plans.hpp"
#include "scenarios/verdict/explain.hpp"
#include "scenarios/verdict/wording.hpp"
#include "scenarios/workloads/serving/serving_study.hpp"

namespace rackcast {
namespace {

std::string why_deployment_loses(const Result& best, const Result& other) {
  const Summary& summary = other.summary;
  if (!summary.shortfall.empty()) return fmt::format("It {}.", summary.shortfall);
  const bool same_load = summary.work == "request";
  if (summary.use.gpus > best.summary.use.gpus) {
    return fmt::format("It takes {} GPUs against {}.", summary.use.gpus, best.summary.use.gpus);
  }
  if (summary.time <= best.summary.time) return "It is as fast as the best.";
  const std::string parts = lost_parts(best.summary, summary);
  const std::string gap =
      same_load ? "A request takes " + longer_words(summary.time / best.summary.time)
                : fmt::format("It serves {} fewer tokens", percent_words(1 - best.summary.time / summary.time));
  return parts.empty() ? gap + "." : fmt::format("{}; each {} spends {}.", gap, summary.work, parts);
}

}  // namespace

PlanRanking ServingKind::rank_plans(const Scenario& asked, int keep, const EvaluateOptions& options) const {
  ServingJob job = std::get<ServingWorkload>(asked.workload).job;
  if (!job.plan.open()) {
    job.plan = {.prefill_replicas = job.plan.prefill_replicas, .may_split = job.plan.prefill_replicas == 0};
  }
  job.pays_for_own_gpus = true;
  const std::shared_ptr<const Profile> profile = profile_of(asked);
  DeploymentSearch search = search_deployments(job, asked.cluster, *profile, options.search(asked.seed), keep);
  PlanRanking ranking{.candidates = search.candidates, .fitting = search.fitting, .simulated = search.simulated};
  for (ServingResult& served : search.best) {
    simulate_again(served, job, asked, *profile, options);
    Result result{asked};
    result.outcome = finish_serving(std::move(served), std::get<ServingWorkload>(result.scenario.workload).job, asked,
                                    *profile, options, result.summary);
    // Paying for the whole cluster would give every size of deployment one price.
    if (job.seeks_fewest_gpus()) result.scenario.economics.cost.charge_idle_gpus = false;
    ranking.reasons.push_back(ranking.results.empty() ? "" : why_deployment_loses(ranking.results.front(), result));
    ranking.results.push_back(std::move(result));
  }
  return ranking;
}

}  // namespace rackcast
