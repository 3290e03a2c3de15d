#include "tools/report/views/jobs/job_view.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace rackcast {
namespace {

// The title names the file, so its own places need only their line.
std::string short_place(const std::string& place, const std::string& file) {
  if (place == file) return "";
  return place.starts_with(file + ":") ? "line " + place.substr(file.size() + 1) : place.substr(place.rfind('/') + 1);
}

std::string job_key(const std::string& key) { return key.starts_with("workload.") ? key.substr(9) : key; }

std::string shown_job_value(const Statement& statement, const std::optional<Transformer>& model) {
  const Json value = Json::parse(statement.value);
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_object()) return statement.value;
  return model ? fmt::format("{} layers, {:.3g} billion parameters", model->layers, total_parameters(*model) / 1e9)
               : "its sizes";
}

std::string job_source(const Statement& statement, const std::string& file) {
  if (statement.basis == Statement::tool_default) return "the trainer's default";
  const std::string place = short_place(statement.place, file);
  const char* lead = statement.basis == Statement::derived  ? "from "
                     : statement.basis == Statement::hinted ? "hinted by "
                                                            : "";
  return lead + statement.setting + (place.empty() ? "" : ", " + place);
}

}  // namespace

void add_job_caveats(Document& document, const Statements& statements) {
  Table unmodelled{.title = "Not modelled", .columns = {{"Setting"}, {"Value"}, {"Where"}, {"In the prediction"}}};
  for (const Unmodelled& each : statements.unmodelled) {
    unmodelled.rows.push_back({each.setting, each.value, short_place(each.place, document.title), each.instead});
  }
  Table questions{.title = "Left open", .columns = {{"Key"}, {"Where"}, {"Why"}}};
  for (const OpenQuestion& each : statements.questions) {
    questions.rows.push_back({job_key(each.key), short_place(each.place, document.title), each.reason});
  }
  if (!unmodelled.rows.empty()) document.add(std::move(unmodelled));
  if (!questions.rows.empty()) document.add(std::move(questions));
  // The tables say them.
  const std::vector<std::string> told = job_warnings({{}, statements.unmodelled, statements.questions, {}});
  for (const std::string& warning : told) std::erase(document.warnings, warning);
}

void show_job_file(Document& document, const InspectedJob& job) {
  const Statements& statements = job.described.statements;
  const trainers::Dialect dialect = job.settings.dialect();
  const Json gpus = stated_value(statements, "cluster.gpus");
  const auto& model = job.described.model;
  document.verdict = fmt::format(
      "{}{}{}.",
      dialect == trainers::Dialect::launcher ? "A launch script"
                                             : fmt::format("A job file of {}", trainers::dialect_name(dialect)),
      model ? fmt::format(": a model of {:.3g} billion parameters", total_parameters(*model) / 1e9) : "",
      gpus.is_number() ? fmt::format(", on {} GPU{}", gpus.dump(), gpus == 1 ? "" : "s") : "");
  document.reason = "rackcast init --from turns it, with the job's other files, into a scenario.";
  Table keys{.columns = {{"Key"}, {"Value"}, {"Source"}}};
  for (const Statement& each : statements.values) {
    if (each.key == "workload.kind" && each.basis == Statement::tool_default) continue;
    const Tone tone = each.basis == Statement::tool_default ? Tone::faint : Tone::plain;
    keys.rows.push_back(
        {job_key(each.key), shown_job_value(each, model), Cell(job_source(each, document.title), tone)});
  }
  document.add(std::move(keys));
  add_job_caveats(document, statements);
}

}  // namespace rackcast
