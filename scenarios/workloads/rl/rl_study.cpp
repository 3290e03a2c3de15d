#include "scenarios/workloads/rl/rl_study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/training/launch/rules.hpp"
#include "scenarios/study/search/plans.hpp"
#include "scenarios/study/uncertainty.hpp"
#include "scenarios/verdict/explain.hpp"
#include "scenarios/verdict/wording.hpp"
#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {
namespace {

std::vector<StepPart> rl_parts(const RlPhases& phases) {
  std::vector<StepPart> parts;
  parts.reserve(rl_phase_names.size());
  for (std::size_t index = 0; index < rl_phase_names.size(); ++index) {
    parts.push_back({std::string(rl_phase_names.at(index)), phases.times.at(index)});
  }
  return parts;
}

// A variant that shares its GPUs may have inherited a staleness from one that splits them.
RlJob runnable_job(const Scenario& scenario) {
  RlJob job = std::get<RlWorkload>(scenario.workload).job;
  if (!job.rollout.split()) job.rollout.staleness = 0;
  return job;
}

// Completes a result from a step that has been simulated, and leaves its scenario stating what ran.
void finish_rl(Result& result, RlResult rl, const Profile& profile) {
  auto& workload = std::get<RlWorkload>(result.scenario.workload);
  const Cluster& cluster = result.scenario.cluster;
  Summary& summary = result.summary;
  summary.warnings = rl.warnings;
  if (!workload.job.rollout.split() && workload.job.rollout.staleness != 0) {
    summary.warnings.emplace_back("rollout.staleness has no effect while both sides share the GPUs; set rollout.gpus");
  }
  workload.job = rl.work.job;
  const RlJob& job = workload.job;
  const LearnerRun& learner = rl.work.learner;
  const LaunchRules rules(job.software.base, cluster.node);
  const std::vector<std::string> broken = rules.warnings(rules.broken(learner.job, learner.update.plan));
  const Uncertainty uncertainty = uncertainty_of(describe_run(job, cluster), profile.errors);
  summary.warnings.insert(summary.warnings.end(), broken.begin(), broken.end());
  summary.warnings.insert(summary.warnings.end(), uncertainty.warnings.begin(), uncertainty.warnings.end());

  const Seconds step = rl.step.time();
  const double exposed_updates = rl.step.critical[RlPhase::update].value > 0 ? learner.updates : 0;
  summary.time = step;
  summary.amount = job.step_tokens();
  summary.fastest = step - (learner.update.step_time - learner.update.fastest) * exposed_updates;
  summary.slowest = step + (learner.update.slowest - learner.update.step_time) * exposed_updates;
  summary.work = "step";
  summary.parts = rl_parts(rl.step.critical);
  std::erase_if(summary.parts, [](const StepPart& part) { return part.time.value == 0; });
  summary.tiers = rl.tiers;
  summary.plan = describe_arrangement(rl.work);
  summary.fits = rl.fits();
  summary.use = {cluster, job.gpus, rl.busy_share};
  summary.output.per_second = job.step_tokens() / step.value;
  if (workload.steps) summary.output.healthy_run_time = step * static_cast<double>(*workload.steps);
  summary.output.checkpoint_size = learner.update.checkpoint_size;
  summary.output.step_time = step;
  result.outcome =
      RlOutcome{std::move(rl), step * uncertainty.low_factor, step * uncertainty.high_factor, broken.empty()};
}

Json rollout_json(const RlResult& rl) {
  const RolloutRun& run = rl.work.rollout;
  const RlJob& job = rl.work.job;
  RolloutPlan plan = run.plan;
  Json json;
  json["gpus"] = job.rollout.split() ? job.rollout.gpus : job.gpus;
  json["staleness"] = job.rollout.staleness;
  json["plan"] = write_keys([&](Keys& keys) { declare_rollout_plan(keys, plan); });
  json["longest_response_tokens"] = run.longest;
  json["tail_s"] = rl.tail.value;
  json["mean_batch"] = run.mean_batch;
  json["memory"] = {{"peak_bytes", whole_number_json(run.memory.peak().value)},
                    {"fits", run.memory.fits},
                    {"weights_bytes", whole_number_json(run.memory.weights.value)},
                    {"cache_bytes", whole_number_json(run.memory.cache.value)}};
  return json;
}

Json learner_json(const LearnerRun& run) {
  const TrainingMemory& memory = run.update.memory;
  Json json;
  json["gpus"] = run.job.gpus;
  json["optimizer_steps"] = run.updates;
  json["packs"] = run.job.global_batch;
  json["pack_tokens"] = run.job.sequence_length;
  json["optimizer_step_breakdown_s"] = breakdown_json(run.update.breakdown);
  json["memory"] = {{"peak_bytes", whole_number_json(memory.peak().value)},
                    {"fits", memory.fits},
                    {"weights_bytes", whole_number_json(memory.weights.value)},
                    {"gradients_bytes", whole_number_json(memory.gradients.value)},
                    {"optimizer_bytes", whole_number_json(memory.optimizer.value)},
                    {"activations_bytes", whole_number_json(memory.activations.value)}};
  return json;
}

std::string why_arrangement_loses(const Summary& best, const Summary& other) {
  if (best.fits && !other.fits) return "It does not fit in memory.";
  if (other.time <= best.time) return "It is as fast as the best.";
  const std::string parts = lost_parts(best, other);
  return fmt::format("It takes {}{}.", longer_words(other.time / best.time), parts.empty() ? "" : ": " + parts);
}

}  // namespace

LeftOutError describe_run(const RlJob& job, const Cluster& cluster) {
  const bool crosses = cluster.has_fabric() && job.gpus > cluster.node.local_gpus();
  return {.workload = "rl",
          .architecture = cluster.node.gpu.architecture,
          .software = job.software.base,
          .technology = crosses ? cluster.fabric.technology.name : "",
          .precision = std::string(precision_name(job.precision)),
          .experts = job.model.experts.has_value(),
          .gpus = job.gpus};
}

double usd_per_step(const Result& result) {
  return result.economics.cost.usd_per_hour * (result.summary.time / hours(1)) / result.economics.goodput;
}

int RlKind::gpus_asked(const Scenario& scenario) const { return std::get<Job>(scenario.workload).job.gpus; }

void RlKind::declare(Keys& keys, Scenario& scenario) const {
  declare_workload(keys, std::get<Job>(scenario.workload), scenario.cluster);
}

void RlKind::evaluate(Result& result, const Scenario& asked, const Profile& profile,
                      const EvaluateOptions& options) const {
  finish_rl(result, simulate_rl(runnable_job(asked), asked.cluster, profile, options.simulation(asked.seed)), profile);
}

PlanRanking RlKind::rank_plans(const Scenario& asked, int keep, const EvaluateOptions& options) const {
  RlJob job = runnable_job(asked);
  const bool sets_aside = !job.needs_search();
  if (sets_aside) {
    job.plan = PlanRequest::whole_search();
    job.rollout.plan = {};
    if (job.rollout.split()) job.rollout.gpus = RolloutSide::searched;
  }
  const std::shared_ptr<const Profile> profile = profile_of(asked);
  RlSearch search = search_rl(job, asked.cluster, *profile, options.simulation(asked.seed), keep);
  PlanRanking ranking{{}, {}, search.splits, search.simulated, search.simulated};
  for (RlResult& found : search.best) {
    Result result{asked};
    finish_rl(result, std::move(found), *profile);
    if (ranking.results.empty() && sets_aside) {
      result.summary.warnings.emplace_back(
          R"(the file's plans were set aside; to hold some of their keys, make the others "auto")");
    }
    ranking.reasons.push_back(
        ranking.results.empty() ? "" : why_arrangement_loses(ranking.results[0].summary, result.summary));
    ranking.results.push_back(std::move(result));
  }
  return ranking;
}

void RlKind::add_json(Json& document, const Result& result) const {
  const auto& outcome = std::get<Outcome>(result.outcome);
  const RlResult& rl = outcome.rl;
  const RlJob& job = rl.work.job;
  const TrainingMemory& trainer = rl.work.learner.update.memory;
  document["step_time_s"] = rl.step.time().value;
  document["step_time_interval_s"] = Json::array({outcome.low.value, outcome.high.value});
  document["tokens_per_s"] = result.summary.output.per_second;
  document["step_usd"] = usd_per_step(result);
  document["breakdown_s"] = breakdown_json(rl_parts(rl.step.critical));
  document["phases_s"] = breakdown_json(rl_parts(rl.step.phases));
  document["binding_phase"] = rl_phase_names.at(static_cast<std::size_t>(rl.step.binding));
  document["gpus"] = job.gpus;
  document["shares_gpus"] = !job.rollout.split();
  PlanRequest plan = job.plan;
  document["plan"] = write_keys([&](Keys& keys) { declare_plan(keys, plan); });
  document["plan_description"] = result.summary.plan;
  document["launchable"] = outcome.launchable;
  document["rollout"] = rollout_json(rl);
  document["trainer"] = learner_json(rl.work.learner);
  document["weight_sync"] = {{"size_bytes", whole_number_json(rl.work.sync.size.value)},
                             {"tensors", whole_number_json(rl.work.sync.tensors)},
                             {"gather_s", rl.work.sync.gather.value},
                             {"broadcast_s", rl.work.sync.broadcast.value}};
  document["memory"] = {
      {"peak_bytes", whole_number_json(std::max(trainer.peak(), rl.work.rollout.memory.peak()).value)},
      {"capacity_bytes", whole_number_json(trainer.capacity.value)},
      {"fits", rl.fits()}};
  document["tiers"] = tiers_json(rl.tiers);
  document["model"] = model_json(job.model);
}

std::vector<SweepFigure> RlKind::sweep_figures(const Json& document) const {
  return figures_at(document, {{nullptr, "step_time_s"},
                               {nullptr, "tokens_per_s"},
                               {"phases_s", "rollout", "rollout_s"},
                               {"phases_s", "update", "update_s"},
                               {"memory", "peak_bytes"}});
}

std::string RlKind::model_name(const Scenario& scenario) const {
  return std::get<Job>(scenario.workload).job.model.name;
}

// A forward pass is a third of training's work, and a token gets one in the rollout and one for each log-probability.
std::optional<MatrixWork> RlKind::matrix_work(const Scenario& scenario) const {
  const auto& [job, steps] = std::get<Job>(scenario.workload);
  if (!steps) return std::nullopt;
  const int length = job.prompt_tokens + job.response_tokens;
  const double tokens = static_cast<double>(*steps) * job.responses * length;
  return MatrixWork{training_flops_per_token(job.model, length) * tokens * (job.reference ? 2 : 5.0 / 3),
                    job.precision};
}

}  // namespace rackcast
