#include "calibrate/readers/training/inspected_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace rackcast {

InspectedJob inspect_job(trainers::JobFile settings) {
  trainers::DescribedJob described = trainers::describe_job({&settings, 1});
  std::vector<std::string> warnings = job_warnings(described.statements);
  return {std::move(settings), std::move(described), std::move(warnings)};
}

std::vector<std::string> job_warnings(const Statements& statements) {
  std::vector<std::string> all = statements.warnings;
  for (const OpenQuestion& question : statements.questions) {
    all.push_back(fmt::format("{} is left open: {}", question.key, question.reason));
  }
  std::vector<std::string> settings;
  settings.reserve(statements.unmodelled.size());
  for (const Unmodelled& each : statements.unmodelled)
    settings.push_back(fmt::format("{} {}", each.setting, each.value));
  if (!settings.empty()) {
    all.push_back(
        fmt::format("these settings bear on speed or memory, and are not modelled: {}", fmt::join(settings, "; ")));
  }
  return all;
}

Json stated_value(const Statements& statements, std::string_view key) {
  const auto found = std::ranges::find(statements.values, key, &Statement::key);
  return found == statements.values.end() ? Json() : Json::parse(found->value);
}

Json stated_workload(const Statements& statements) {
  Json workload{{"kind", "training"}};
  if (const Json gpus = stated_value(statements, "cluster.gpus"); !gpus.is_null()) workload["gpus"] = gpus;
  workload.update(trainers::workload_of(statements));
  return workload;
}

}  // namespace rackcast
