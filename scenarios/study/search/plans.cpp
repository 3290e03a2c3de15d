#include "scenarios/study/search/plans.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/study/evaluate.hpp"
#include "scenarios/verdict/explain.hpp"
#include "scenarios/verdict/wording.hpp"

namespace rackcast {
namespace {

std::string why_plan_loses(const Summary& best, const Summary& other) {
  if (other.time <= best.time) return "It is as fast as the best.";
  const std::string parts = lost_parts(best, other);
  return fmt::format("It takes {}{}.", longer_words(other.time / best.time), parts.empty() ? "" : ": " + parts);
}

PlanRanking rank_training_plans(Scenario scenario, int keep, const EvaluateOptions& options) {
  auto* workload = std::get_if<TrainingWorkload>(&scenario.workload);
  if (workload == nullptr) {
    refuse("workload.kind", std::string(workload_kind(scenario.workload)),
           "only training and serving have plans to rank", "give a training or serving workload, or use `run`");
  }
  const bool sets_aside = !workload->plan.needs_search();
  if (sets_aside) workload->plan = PlanRequest::whole_search();
  const std::shared_ptr<const Profile> profile = profile_of(scenario);
  PlanSearch search =
      search_plans(workload->job, workload->plan, scenario.cluster, *profile, {scenario.seed}, {std::max(1, keep)});
  if (options.every_rank || options.record_timeline) {
    for (TrainingResult& step : search.best) {
      step = simulate_training(workload->job, step.plan, scenario.cluster, *profile,
                               {scenario.seed, options.every_rank, options.record_timeline});
    }
    std::ranges::stable_sort(search.best, {}, &TrainingResult::step_time);
  }

  PlanRanking ranking{{}, {}, search.candidates, search.fitting, search.simulated};
  ranking.megatron_flags = megatron_flags(workload->job, search.best.front().plan);
  for (TrainingResult& step : search.best) {
    Result result{scenario};
    result.outcome = finish_training(std::move(step), std::get<TrainingWorkload>(result.scenario.workload), scenario,
                                     *profile, result.summary);
    if (ranking.results.empty() && sets_aside) {
      result.summary.warnings.emplace_back(
          R"(the file's plan was set aside; to hold some of its keys, make the others "auto")");
    }
    if (ranking.results.empty() && workload->job.lora) {
      result.summary.warnings.emplace_back("the Megatron-LM flags give the layout alone: they add no LoRA adapters");
    }
    add_economics(result);
    ranking.reasons.push_back(ranking.results.empty() ? ""
                                                      : why_plan_loses(ranking.results[0].summary, result.summary));
    ranking.results.push_back(std::move(result));
  }
  return ranking;
}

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

PlanRanking rank_deployments(const Scenario& scenario, int keep, const EvaluateOptions& options) {
  ServingJob job = std::get<ServingWorkload>(scenario.workload).job;
  if (!job.plan.open()) job.plan = {.prefill_replicas = job.plan.prefill_replicas};
  job.pays_for_own_gpus = true;
  const std::shared_ptr<const Profile> profile = profile_of(scenario);
  DeploymentSearch search = search_deployments(job, scenario.cluster, *profile, {scenario.seed}, keep);
  PlanRanking ranking{.candidates = search.candidates, .fitting = search.fitting, .simulated = search.fitting};
  for (ServingResult& served : search.best) {
    simulate_again(served, job, scenario, *profile, options);
    Result result{scenario};
    result.outcome = finish_serving(std::move(served), std::get<ServingWorkload>(result.scenario.workload).job,
                                    scenario, *profile, options, result.summary);
    // Paying for the whole cluster would give every size of deployment one price.
    if (job.seeks_fewest_gpus()) result.scenario.economics.cost.charge_idle_gpus = false;
    add_economics(result);
    ranking.reasons.push_back(ranking.results.empty() ? "" : why_deployment_loses(ranking.results.front(), result));
    ranking.results.push_back(std::move(result));
  }
  return ranking;
}

}  // namespace

PlanRanking rank_plans(const Scenario& scenario, int keep, const EvaluateOptions& options) {
  try {
    if (std::holds_alternative<ServingWorkload>(scenario.workload)) return rank_deployments(scenario, keep, options);
    return rank_training_plans(scenario, keep, options);
  } catch (const InputError& error) {
    throw scenario.origin.locate(error);
  }
}

}  // namespace rackcast
