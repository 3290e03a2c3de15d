#include "tests/scenarios/serving/served.hpp"

#include <nlohmann/json.hpp>

namespace rackcast {

Scenario serving_scenario(std::string_view keys, std::string_view cluster) {
  Json document = Json::parse(R"({"workload": {"kind": "serving", "model": "llama-3.1-8b", "input_tokens": 1000,
      "output_tokens": 200, "plan": {"replicas": 1}}})");
  document["workload"].merge_patch(Json::parse(keys));
  document["cluster"] = Json::parse(cluster);
  return read_scenario(document);
}

ServingResult served(std::string_view keys, std::string_view cluster, bool every_rank) {
  const Scenario scenario = serving_scenario(keys, cluster);
  return simulate_serving(std::get<ServingWorkload>(scenario.workload).job, scenario.cluster, {}, {1, every_rank});
}

double part_seconds(const ServingResult& result, std::string_view name) {
  for (const StepPart& part : result.breakdown) {
    if (part.name == name) return part.time.value;
  }
  return 0;
}

}  // namespace rackcast
