#include "scenarios/workloads/training_study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/training/launch/rules.hpp"
#include "scenarios/study/caveats/nearby_batch.hpp"
#include "scenarios/study/result.hpp"
#include "scenarios/study/search/plans.hpp"
#include "scenarios/study/uncertainty.hpp"
#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {
namespace {

// While the GPUs wait for input, they and the links do nothing.
void add_loader_stall(TrainingResult& step, const LoaderStall& stall) {
  const double running = step.step_time / (step.step_time + stall.time);
  step.step_time += stall.time;
  step.fastest += stall.time;
  step.slowest += stall.time;
  step.mfu *= running;
  step.busy_share *= running;
  for (TierLoad& tier : step.tiers) tier.mean *= running;
  step.breakdown.push_back({stall.part_name(), stall.time});
  step.warnings.push_back(stall.explanation());
}

std::string idle_words(int used, const TrainingWorkload& asked) {
  return fmt::format("the plan leaves {} of the {} GPUs idle, since none on more of them is quicker{}",
                     asked.job.gpus - used, asked.job.gpus,
                     asked.range.least_batch ? "" : R"(; a global_batch of {"from": N, "to": M} may put them to use)");
}

Json training_memory_json(const TrainingMemory& memory) {
  Json json;
  json["peak_bytes"] = whole_number_json(memory.peak().value);
  json["capacity_bytes"] = whole_number_json(memory.capacity.value);
  json["fits"] = memory.fits;
  json["weights_bytes"] = whole_number_json(memory.weights.value);
  json["gradients_bytes"] = whole_number_json(memory.gradients.value);
  json["optimizer_bytes"] = whole_number_json(memory.optimizer.value);
  json["activations_bytes"] = whole_number_json(memory.activations.value);
  return json;
}

}  // namespace

int TrainingKind::gpus_asked(const Scenario& scenario) const { return std::get<Job>(scenario.workload).job.gpus; }

void TrainingKind::declare(Keys& keys, Scenario& scenario) const {
  // The keys ask only how many GPUs there are.
  const Cluster offered{.nodes = gpus_offered(scenario), .node = {.gpus = 1}};
  declare_workload(keys, std::get<Job>(scenario.workload), scenario.groups.empty() ? scenario.cluster : offered);
}

void TrainingKind::evaluate(Result& result, const Scenario& asked, const Profile& profile,
                            const EvaluateOptions& options) const {
  if (is_offered_kinds(asked)) {
    result = std::move(rank_across_kinds(asked, 1, profile, options).results.front());
    return;
  }
  auto& workload = std::get<Job>(result.scenario.workload);
  const TrainingJob& job = workload.job;
  const SimulationOptions simulation = options.simulation(asked.seed);
  FoundPlan found;
  std::optional<PlanFinder> finder;
  if (workload.plan.needs_search()) {
    finder.emplace(job, workload.plan, asked.cluster, profile, simulation);
    found = std::move(finder->search({.range = workload.range}).best.front());
  } else if (workload.range.least_batch) {
    found = best_batch(job, workload.plan, *workload.range.least_batch, asked.cluster, profile, simulation);
  } else {
    found = {simulate_training(job, complete_plan(workload.plan, job), asked.cluster, profile, simulation), job};
  }
  result.outcome = finish_training(std::move(found), workload, asked, profile, result.summary);
  if (finder) note_nearby_batch(result, asked, *finder, options);
}

TrainingOutcome finish_training(FoundPlan found, TrainingWorkload& workload, const Scenario& scenario,
                                const Profile& profile, Summary& summary) {
  TrainingResult& step = found;
  if (found.job.gpus < workload.job.gpus) step.warnings.push_back(idle_words(found.job.gpus, workload));
  workload.job = std::move(found.job);
  workload.range = {};
  const TrainingJob& job = workload.job;
  const auto samples = static_cast<double>(job.global_batch);
  const double tokens = samples * static_cast<double>(job.sequence_length);
  TrainingOutcome outcome;
  outcome.searched = workload.plan.needs_search();
  workload.plan = PlanRequest::exactly(step.plan);
  const LaunchRules rules(job.software.base, scenario.cluster.node);
  const std::vector<std::string> broken = rules.warnings(rules.broken(job, step.plan));
  outcome.launchable = broken.empty();
  step.warnings.insert(step.warnings.end(), broken.begin(), broken.end());
  outcome.stall = loader_stall(scenario.economics.loader, scenario.economics.storage, scenario.cluster, job.gpus,
                               samples, step.step_time);
  if (outcome.stall.time.value > 0) add_loader_stall(step, outcome.stall);
  const Uncertainty uncertainty = uncertainty_of(job, step.plan, scenario.cluster, profile);
  outcome.low = std::min(step.step_time * uncertainty.low_factor, step.fastest);
  outcome.high = std::max(step.step_time * uncertainty.high_factor, step.slowest);
  outcome.tokens_per_s = tokens / step.step_time.value;

  summary.time = step.step_time;
  summary.amount = tokens;
  summary.fastest = step.fastest;
  summary.slowest = step.slowest;
  summary.work = "step";
  summary.parts = step.breakdown;
  summary.tiers = step.tiers;
  summary.plan = describe_plan(step.plan);
  summary.fits = step.memory.fits;
  summary.use = {scenario.cluster, job.gpus, step.busy_share};
  summary.output.per_second = outcome.tokens_per_s;
  if (workload.tokens) summary.output.healthy_run_time = Seconds{*workload.tokens / outcome.tokens_per_s};
  summary.output.checkpoint_size = step.checkpoint_size;
  summary.output.step_time = step.step_time;
  summary.warnings = step.warnings;
  summary.warnings.insert(summary.warnings.end(), uncertainty.warnings.begin(), uncertainty.warnings.end());
  outcome.step = std::move(step);
  return outcome;
}

void TrainingKind::add_json(Json& document, const Result& result) const {
  const auto& outcome = std::get<Outcome>(result.outcome);
  const TrainingResult& step = outcome.step;
  const TrainingJob& job = std::get<TrainingWorkload>(result.scenario.workload).job;
  document["step_time_s"] = step.step_time.value;
  document["step_time_interval_s"] = Json::array({outcome.low.value, outcome.high.value});
  document["step_time_over_hashes_s"] = Json::array({step.fastest.value, step.slowest.value});
  document["tokens_per_s"] = outcome.tokens_per_s;
  document["mfu"] = step.mfu;
  document["breakdown_s"] = breakdown_json(step.breakdown);
  PlanRequest plan = PlanRequest::exactly(step.plan);
  document["plan"] = write_keys([&](Keys& keys) { declare_plan(keys, plan); });
  if (const auto& workload = std::get<TrainingWorkload>(result.scenario.workload); !outcome.spans.empty()) {
    document["plan"]["stage_groups"] = workload.stage_groups;
    document["plan"]["stage_layers"] = workload.stage_layers;
  }
  document["plan_description"] = result.summary.plan;
  document["launchable"] = outcome.launchable;
  document["gpus"] = job.gpus;
  document["idle_gpus"] = gpus_offered(result.scenario) - job.gpus;
  for (const TrainingOutcome::Span& span : outcome.spans) {
    Json& json = document["spans"].emplace_back();
    json["group"] = span.groups;
    json["gpu"] = span.gpu;
    json["stages"] = span.share.stages;
    json["gpus"] = span.share.gpus;
    json["layers"] = span.share.layers;
    json["memory"] = training_memory_json(span.share.memory);
  }
  document["global_batch"] = job.global_batch;
  if (const auto& nearby = outcome.nearby) {
    document["nearby_batch"] = {{"global_batch", nearby->batch},
                                {"gpus", nearby->gpus},
                                {"tokens_per_s", outcome.tokens_per_s * nearby->speed}};
  }
  TrainingSoftware software = job.software;
  document["software"] = write_keys([&](Keys& keys) { declare_trainer(keys, software); });
  document["memory"] = training_memory_json(step.memory);
  document["tiers"] = tiers_json(step.tiers);
  document["model"] = model_json(job.model);
}

std::vector<SweepFigure> TrainingKind::sweep_figures(const Json& document) const {
  return figures_at(document,
                    {{nullptr, "step_time_s"}, {nullptr, "tokens_per_s"}, {nullptr, "mfu"}, {"memory", "peak_bytes"}});
}

std::string TrainingKind::model_name(const Scenario& scenario) const {
  return std::get<Job>(scenario.workload).job.model.name;
}

std::optional<Scenario> TrainingKind::borrow_plan(const Result& fast, const Result& slow) const {
  if (!std::get<Outcome>(slow.outcome).searched || !fast.scenario.groups.empty() || !slow.scenario.groups.empty()) {
    return std::nullopt;
  }
  Scenario borrowed = slow.scenario;
  auto& workload = std::get<Job>(borrowed.workload);
  const auto& lender = std::get<Job>(fast.scenario.workload);
  workload.plan = lender.plan;
  // On clusters of one size, the GPUs left idle are part of the plan.
  if (borrowed.cluster.gpus() == fast.scenario.cluster.gpus()) workload.job.gpus = lender.job.gpus;
  return borrowed;
}

std::optional<MatrixWork> TrainingKind::matrix_work(const Scenario& scenario) const {
  const auto& workload = std::get<Job>(scenario.workload);
  if (!workload.tokens) return std::nullopt;
  const TrainingJob& job = workload.job;
  return MatrixWork{training_flops_per_token(job.model, job.sequence_length) * *workload.tokens, job.precision};
}

}  // namespace rackcast
