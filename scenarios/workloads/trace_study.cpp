#include "scenarios/workloads/trace_study.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "scenarios/import/chakra.hpp"
#include "scenarios/study/result.hpp"
#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {

int TraceKind::gpus_asked(const Scenario& scenario) const { return std::get<Job>(scenario.workload).replay.gpus; }

void TraceKind::declare(Keys& keys, Scenario& scenario) const {
  declare_workload(keys, std::get<Job>(scenario.workload), scenario.cluster);
}

void TraceKind::evaluate(Result& result, const Scenario& asked, const Profile& profile,
                         const EvaluateOptions& options) const {
  auto& workload = std::get<Job>(result.scenario.workload);
  Summary& summary = result.summary;
  ReplayResult outcome = replay_trace(load_chakra(workload.chakra, *asked.origin.files), workload.replay, asked.cluster,
                                      profile, options.simulation(asked.seed));
  summary.time = outcome.step_time;
  summary.fastest = outcome.fastest;
  summary.slowest = outcome.slowest;
  summary.work = "step";
  summary.parts = outcome.breakdown;
  summary.tiers = outcome.tiers;
  summary.use = {asked.cluster, outcome.ranks, outcome.busy_share};
  summary.output.per_second = 1 / outcome.step_time.value;
  summary.output.unit = "steps";
  if (workload.steps) summary.output.healthy_run_time = outcome.step_time * *workload.steps;
  summary.warnings = outcome.warnings;
  result.outcome = std::move(outcome);
}

void TraceKind::add_json(Json& document, const Result& result) const {
  const auto& outcome = std::get<Outcome>(result.outcome);
  document["step_time_s"] = outcome.step_time.value;
  document["step_time_over_hashes_s"] = Json::array({outcome.fastest.value, outcome.slowest.value});
  document["breakdown_s"] = breakdown_json(outcome.breakdown);
  document["ranks"] = outcome.ranks;
  document["tiers"] = tiers_json(outcome.tiers);
}

std::vector<SweepFigure> TraceKind::sweep_figures(const Json& document) const {
  return figures_at(document, {{nullptr, "step_time_s"}});
}

void add_trace_summary_json(Json& object, const TraceSummary& summary) {
  object["schema"] = summary.version.empty() ? Json() : Json(summary.version);
  object["files"] = summary.files;
  object["ranks"] = summary.ranks ? Json(*summary.ranks) : Json();
  object["nodes"] = summary.nodes;
  object["compute_nodes"] = summary.compute_nodes;
  object["host_nodes"] = summary.host_nodes;
  object["data_dependencies"] = summary.dependencies;
  object["compute_time_s"] = summary.compute_time.value;
  object["host_time_s"] = summary.host_time.value;
  Json calls = Json::array();
  for (const TraceSummary::Calls& each : summary.calls) {
    Json json;
    json["operation"] = each.operation;
    json["count"] = each.count;
    json["total_bytes"] = each.bytes.value;
    json["largest_bytes"] = each.largest.value;
    calls.push_back(std::move(json));
  }
  object["calls"] = std::move(calls);
  Json groups = Json::object();
  for (const auto& [name, ranks] : summary.groups) groups[name] = ranks;
  object["groups"] = std::move(groups);
}

}  // namespace rackcast
