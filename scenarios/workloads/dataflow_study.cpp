#include "scenarios/workloads/dataflow_study.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "scenarios/study/result.hpp"
#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {
namespace {

void use_pools(Summary& summary, const DataflowJob& job, const Scenario& scenario, const DataflowResult& outcome) {
  summary.use = {scenario.cluster, 0, outcome.busy_shares.at(std::string(default_pool))};
  summary.output.replicas = scenario.cluster.nodes;
  const CostSettings& cost = scenario.economics.cost;
  for (const auto& [name, pool] : job.pools) {
    summary.other_pools.push_back({pool.cluster, 0, outcome.busy_shares.at(name), pool.usd_per_gpu_hour});
    summary.output.replicas += pool.cluster.nodes;
    const std::string& processor = pool.cluster.node.gpu.name;
    if (cost.owned || !cost.rental.usd_per_gpu_hour || pool.usd_per_gpu_hour) continue;
    if (processor == scenario.cluster.node.gpu.name) continue;
    summary.warnings.push_back(fmt::format(
        "Each {} of the pool \"{}\" is rented at cost.usd_per_gpu_hour too: give the pool its own.", processor, name));
  }
}

Json dataflow_step_json(const DataflowResult::Step& step, bool timed) {
  Json json;
  json["stage"] = step.stage;
  json["kind"] = step_kind_name(step.kind);
  json["resource"] = step.resource;
  json["capacity_items_per_s"] = step.capacity_items_per_s;
  json["utilization"] = step.utilization;
  json["mean_batch"] = step.mean_batch;
  json["waiting_s"] = timed ? Json(step.waiting.value) : Json();
  json["service_s"] = timed ? Json(step.service.value) : Json();
  return json;
}

}  // namespace

void DataflowKind::declare(Keys& keys, Scenario& scenario) const {
  declare_workload(keys, std::get<Job>(scenario.workload), scenario.cluster);
}

void DataflowKind::evaluate(Result& result, const Scenario& asked, const Profile& profile,
                            const EvaluateOptions& options) const {
  auto& job = std::get<Job>(result.scenario.workload);
  Summary& summary = result.summary;
  DataflowResult outcome =
      simulate_dataflow(job, asked.cluster, asked.economics.storage, profile, options.search(asked.seed));
  summary.amount = 1e6;
  summary.time = summary.fastest = summary.slowest = {summary.amount / outcome.items_per_s};
  summary.work = "million " + job.item;
  summary.fits = outcome.fits;
  if (outcome.overloaded) summary.shortfall = "is overloaded";
  summary.output.per_second = outcome.items_per_s;
  summary.output.unit = "items";
  if (job.items) summary.output.healthy_run_time = Seconds{*job.items / outcome.items_per_s};
  summary.warnings = outcome.warnings;
  for (const DataflowStage& stage : job.stages) {
    if (stage.service_time || stage.items_per_s) continue;
    summary.warnings.emplace_back(
        "Stages that are timed from their work have no measurements behind them: give a stage its items_per_s if you "
        "have measured it.");
    break;
  }
  use_pools(summary, job, asked, outcome);
  result.outcome = std::move(outcome);
}

void DataflowKind::add_json(Json& document, const Result& result) const {
  const auto& outcome = std::get<Outcome>(result.outcome);
  document["items_per_s"] = outcome.items_per_s;
  document["capacity_items_per_s"] = outcome.capacity_items_per_s;
  document["offered_items_per_s"] = outcome.offered_items_per_s ? Json(*outcome.offered_items_per_s) : Json();
  document["overloaded"] = outcome.overloaded;
  Json latency;
  if (outcome.latency) {
    latency["mean"] = outcome.latency->mean.value;
    latency["p50"] = outcome.latency->p50.value;
    latency["p90"] = outcome.latency->p90.value;
    latency["p99"] = outcome.latency->p99.value;
  }
  document["latency_s"] = std::move(latency);
  document["binding_stage"] = outcome.steps[outcome.binding].stage;
  document["binding_resource"] = outcome.steps[outcome.binding].resource;
  Json steps = Json::array();
  for (const DataflowResult::Step& step : outcome.steps) steps.push_back(dataflow_step_json(step, !outcome.overloaded));
  document["steps"] = std::move(steps);
  Json utilization;
  for (const DataflowResult::Resource& resource : outcome.resources) utilization[resource.name] = resource.utilization;
  document["utilization"] = std::move(utilization);
  document["memory"]["fits"] = outcome.fits;
}

std::vector<SweepFigure> DataflowKind::sweep_figures(const Json& document) const {
  return figures_at(document, {{nullptr, "items_per_s"}, {"latency_s", "p99", "latency_p99_s"}});
}

std::string binding_words(const DataflowResult& outcome) {
  const DataflowResult::Step& step = outcome.steps[outcome.binding];
  return fmt::format("{}, on {}{}", step.stage, step.resource, step.limit.empty() ? "" : " (" + step.limit + ")");
}

std::vector<const Cluster*> DataflowKind::other_clusters(const Scenario& scenario) const {
  std::vector<const Cluster*> clusters;
  for (const auto& entry : std::get<Job>(scenario.workload).pools) clusters.push_back(&entry.second.cluster);
  return clusters;
}

std::string DataflowKind::work_name(const Scenario& scenario) const {
  return "pipeline of " + std::get<Job>(scenario.workload).item;
}

}  // namespace rackcast
