#include "calibrate/readers/job_statements.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "calibrate/fit/gpu_names.hpp"

namespace rackcast {
namespace {

std::optional<trainers::JobFile> job_file_in(const Inspection& inspection) {
  if (const auto* job = std::get_if<InspectedJob>(&inspection.content)) return job->settings;
  if (const auto* log = std::get_if<TrainingLog>(&inspection.content)) return log->settings;
  if (const auto* model = std::get_if<Transformer>(&inspection.content)) {
    return trainers::JobFile{inspection.file, {}, *model};
  }
  return std::nullopt;
}

}  // namespace

bool tells_of_job(const Inspection& inspection) { return job_file_in(inspection).has_value(); }

Statements job_statements(std::span<const Inspection> files, int gpus_if_unstated) {
  std::vector<trainers::JobFile> jobs;
  for (const Inspection& file : files) {
    if (auto job = job_file_in(file)) jobs.push_back(std::move(*job));
  }
  if (jobs.empty()) return {};
  Statements all = trainers::describe_job(jobs, gpus_if_unstated).statements;
  const auto gpu = std::ranges::find(all.values, "cluster.node.gpu", &Statement::key);
  if (gpu == all.values.end()) return all;
  if (const auto name = find_catalog_gpu(gpu->value)) {
    gpu->value = Json(*name).dump();
    return all;
  }
  if (gpu->basis != Statement::hinted)
    all.questions.push_back({gpu->key, gpu->place, gpu->value + " is not in the catalog"});
  all.values.erase(gpu);
  return all;
}

void add_statements_json(Json& out, const Statements& statements) {
  constexpr std::array bases{"read", "derived", "default", "hinted"};
  Json values = Json::array(), unmodelled = Json::array(), questions = Json::array();
  for (const Statement& each : statements.values) {
    values.push_back(
        {{"key", each.key}, {"basis", bases.at(each.basis)}, {"setting", each.setting}, {"place", each.place}});
  }
  for (const Unmodelled& each : statements.unmodelled) {
    unmodelled.push_back(
        {{"setting", each.setting}, {"value", each.value}, {"place", each.place}, {"instead", each.instead}});
  }
  for (const OpenQuestion& each : statements.questions) {
    questions.push_back({{"key", each.key}, {"place", each.place}, {"reason", each.reason}});
  }
  out["sources"] = std::move(values);
  out["unmodelled"] = std::move(unmodelled);
  out["questions"] = std::move(questions);
}

void add_job_json(Json& out, const InspectedJob& job) {
  const Statements& statements = job.described.statements;
  const Json gpus = stated_value(statements, "cluster.gpus"), each = stated_value(statements, "cluster.node.gpus");
  const bool counted = gpus.is_number() && each.is_number();
  out["trainer"] = trainers::dialect_name(job.settings.dialect());
  out["gpus"] = gpus;
  out["nodes"] = counted ? Json(static_cast<std::int64_t>(std::ceil(gpus.get<double>() / each.get<double>()))) : Json();
  out["gpu"] = stated_value(statements, "cluster.node.gpu");
  out["model_name"] = job.described.model_name.empty() ? Json() : Json(job.described.model_name);
  out["workload"] = stated_workload(statements);
  add_statements_json(out, statements);
}

}  // namespace rackcast
