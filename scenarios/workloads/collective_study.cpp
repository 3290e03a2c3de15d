#include "scenarios/workloads/collective_study.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/neighbours/neighbourhood.hpp"
#include "models/neighbours/shared_collective.hpp"
#include "scenarios/study/result.hpp"
#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {

int CollectiveKind::gpus_asked(const Scenario& scenario) const { return std::get<Job>(scenario.workload).gpus; }

void CollectiveKind::declare(Keys& keys, Scenario& scenario) const {
  declare_workload(keys, std::get<Job>(scenario.workload), scenario.cluster);
}

void CollectiveKind::evaluate(Result& result, const Scenario& asked, const Profile& profile,
                              const EvaluateOptions& options) const {
  auto& job = std::get<Job>(result.scenario.workload);
  Summary& summary = result.summary;
  const SimulationOptions simulation = options.simulation(asked.seed);
  CollectiveResult outcome = options.neighbours ? simulate_shared_collective(job, profile, simulation)
                                                : simulate_collective(job, asked.cluster, profile, simulation);
  if (options.rhythm) *options.rhythm = collective_rhythm(job, *options.neighbours->nodes(), profile, asked.seed);
  summary.amount = 0;
  for (const CollectivePoint& point : outcome.points) {
    summary.time += point.time;
    summary.fastest += point.fastest;
    summary.slowest += point.slowest;
    summary.amount += std::max(1.0, point.size.value);  // an empty buffer is still work to compare by
  }
  summary.work = outcome.points.size() == 1 ? "collective" : "pass over the sizes";
  summary.tiers = outcome.tiers;
  summary.use = {asked.cluster, job.gpus};
  summary.warnings = outcome.warnings;
  result.outcome = std::move(outcome);
}

void CollectiveKind::add_json(Json& document, const Result& result) const {
  const auto& outcome = std::get<Outcome>(result.outcome);
  document["ranks"] = outcome.ranks;
  document["nodes"] = outcome.nodes;
  Json points = Json::array();
  for (const CollectivePoint& point : outcome.points) {
    Json json;
    json["bytes"] = std::llround(point.size.value);
    json["time_s"] = point.time.value;
    json["time_over_hashes_s"] = Json::array({point.fastest.value, point.slowest.value});
    json["algorithm"] = algorithm_name(point.algorithm);
    json["protocol"] = protocol_name(point.protocol);
    json["bus_bytes_per_s"] = point.bus_rate.value;
    points.push_back(std::move(json));
  }
  document["points"] = std::move(points);
  document["peak_bus_bytes_per_s"] = outcome.peak_bus_rate.value;
  document["saturation_bytes"] = std::llround(outcome.saturation_size.value);
  document["tiers"] = tiers_json(outcome.tiers);
}

std::vector<SweepFigure> CollectiveKind::sweep_figures(const Json& document) const {
  std::vector<SweepFigure> figures =
      figures_at(document, {{nullptr, "peak_bus_bytes_per_s"}, {nullptr, "saturation_bytes"}});
  const Json& points = document.at("points");
  if (points.empty()) return figures;
  const std::vector<SweepFigure> last = figures_at(points.back(), {{nullptr, "time_s"}, {nullptr, "bus_bytes_per_s"}});
  figures.insert(figures.begin(), last.begin(), last.end());
  return figures;
}

}  // namespace rackcast
