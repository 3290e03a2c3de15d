#include "tests/scenarios/training/trained.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/schema/profile_file.hpp"
#include "scenarios/schema/scenario_file.hpp"

namespace rackcast::training_tests {

Scenario training_scenario(const std::string& workload, const std::string& cluster) {
  Json json = Json::parse(
      R"({"workload": {"kind": "training", "sequence_length": 2048}, "cluster": {"node": {"gpu": "h100-sxm"}}})");
  json["workload"]["model"] = Json::parse(plain_model);
  json.merge_patch(Json::parse(R"({"workload": {)" + workload + R"(}, "cluster": {)" + cluster + "}}"));
  return read_scenario(json);
}

TrainingResult train(const Scenario& scenario, bool every_rank, const Profile* profile) {
  const auto& workload = std::get<TrainingWorkload>(scenario.workload);
  return simulate_training(workload.job, complete_plan(workload.plan, workload.job), scenario.cluster,
                           profile != nullptr ? *profile : *shipped_profile(), {scenario.seed, every_rank});
}

PlanSearch search(const Scenario& scenario, SearchOptions options) {
  const auto& workload = std::get<TrainingWorkload>(scenario.workload);
  options.range = workload.range;
  return search_plans(workload.job, workload.plan, scenario.cluster, *shipped_profile(), {scenario.seed}, options);
}

double part(const TrainingResult& result, const std::string& name) {
  const auto found = std::ranges::find(result.breakdown, name, &StepPart::name);
  return found == result.breakdown.end() ? 0 : found->time.value;
}

}  // namespace rackcast::training_tests
