#include "scenarios/workloads/collective_study.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {

CollectiveResult evaluate_workload(CollectiveJob& job, const Scenario& scenario, const Profile& profile,
                                   const EvaluateOptions& options, Summary& summary) {
  CollectiveResult outcome =
      simulate_collective(job, scenario.cluster, profile, {scenario.seed, options.every_rank, options.record_timeline});
  summary.amount = 0;
  for (const CollectivePoint& point : outcome.points) {
    summary.time += point.time;
    summary.fastest += point.fastest;
    summary.slowest += point.slowest;
    summary.amount += std::max(1.0, point.size.value);  // an empty buffer is still work to compare by
  }
  summary.work = outcome.points.size() == 1 ? "collective" : "pass over the sizes";
  summary.tiers = outcome.tiers;
  summary.use = {scenario.cluster, job.gpus};
  summary.warnings = outcome.warnings;
  return outcome;
}

void add_outcome_json(Json& result, const CollectiveResult& outcome, const Scenario& /*scenario*/) {
  result["ranks"] = outcome.ranks;
  result["nodes"] = outcome.nodes;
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
  result["points"] = std::move(points);
  result["peak_bus_bytes_per_s"] = outcome.peak_bus_rate.value;
  result["saturation_bytes"] = std::llround(outcome.saturation_size.value);
  result["tiers"] = tiers_json(outcome.tiers);
}

}  // namespace rackcast
