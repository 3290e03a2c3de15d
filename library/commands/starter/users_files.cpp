#include "library/commands/starter/users_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "calibrate/readers/cluster_statements.hpp"
#include "calibrate/readers/job_statements.hpp"
#include "library/commands/starter.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/study/result_json.hpp"

namespace rackcast::command {
namespace {

constexpr Bytes largest_guessed_price_sheet = mebibytes(1);

template <class... Kinds>
bool holds(const Inspection& inspection) {
  return (std::holds_alternative<Kinds>(inspection.content) || ...);
}

// A sheet's own faults, such as a currency without a rate, are told when the scenario is read.
bool looks_like_prices(const std::string& path, const FileStore& files) {
  try {
    const std::string text = scan::lower(files.read_text(path, largest_guessed_price_sheet));
    const bool mentions_prices = scan::contains(text, "price") || scan::contains(text, "usd");
    return mentions_prices && (scan::contains(text, "item") || scan::lower(path).ends_with(".csv"));
  } catch (const InputError&) {
    return false;
  }
}

Statement naming(std::string key, const Json& value, const std::string& file) {
  return {std::move(key), json_text(value, -1), file};
}

// "step.3.et" is a rank of the trace "step".
std::string trace_prefix(std::string path) {
  if (path.ends_with(".gz")) path.resize(path.size() - 3);
  if (!path.ends_with(".et")) return path;
  return path.substr(0, path.rfind('.', path.size() - 4));
}

std::vector<Statement> traced_workload(const Inspection& inspection) {
  const std::string& file = inspection.file;
  if (const auto* trace = std::get_if<JobTrace>(&inspection.content)) {
    int largest = 1;
    for (const QueuedJob& job : trace->jobs) largest = std::max(largest, job.gpus);
    return {naming("workload.kind", "queue", file),
            naming("workload.jobs", file, file),
            {"cluster.gpus", std::to_string(largest), file, "its largest job", Statement::hinted}};
  }
  if (holds<RequestTrace>(inspection)) {
    return {naming("workload.kind", "serving", file), naming("workload.load.kind", "arrivals", file),
            naming("workload.load.arrivals", file, file)};
  }
  const auto* trace = std::get_if<TraceSummary>(&inspection.content);
  if (trace == nullptr) return {};
  std::vector<Statement> values{naming("workload.kind", "trace", file),
                                naming("workload.chakra", trace_prefix(file), file)};
  if (trace->ranks) values.push_back(naming("cluster.gpus", *trace->ranks, file));
  return values;
}

}  // namespace

UsersFiles::UsersFiles(const std::vector<std::string>& paths, const FileStore& files, Unknown unknown) {
  if (unknown == Unknown::refused && paths.size() > most_starter_files) {
    refuse("FILE", "", fmt::format("there are more than {} files", most_starter_files), "give those of one job");
  }
  std::set<std::string> seen;
  for (const std::string& path : paths) {
    if (!seen.insert(path).second) continue;
    paths_.push_back(path);
    std::optional<Inspection> inspection;
    try {
      inspection = inspect(path, files);
    } catch (const InputError&) {
      if (looks_like_prices(path, files)) {
        named_.values.push_back(naming("cost.prices", path, path));
        untimed_.push_back(path);
        site_paths_.push_back(path);
      } else if (unknown == Unknown::refused) {
        throw;
      }
    }
    if (inspection) add(std::move(*inspection), unknown);
  }
  keep_largest_log();
}

void UsersFiles::add(Inspection inspection, Unknown unknown) {
  const std::string file = inspection.file;
  if (!holds<CollectiveLog, TrainingLog, ProfilerTrace, KitOutput, MeasurementLines>(inspection)) {
    untimed_.push_back(file);
  }
  time_steps_ = time_steps_ || holds<TrainingLog>(inspection);
  time_collectives_ = time_collectives_ || holds<CollectiveLog, KitOutput>(inspection);
  if (holds<ClusterFile, NodeTopology>(inspection)) site_paths_.push_back(file);
  if (const auto* own = std::get_if<OwnFile>(&inspection.content)) {
    if (own->kind == OwnFile::scenario) {
      throw InputError({file,
                        {},
                        {},
                        "it is a scenario already, and holds no timing",
                        unknown == Unknown::timed ? "give it with --scenario" : "run it as it is"});
    }
    if (unknown == Unknown::timed) throw InputError({file, {}, {}, "it is a profile", "give it with --profile"});
    named_.values.push_back(naming("cluster.profile", file, file));
  } else if (std::vector<Statement> values = traced_workload(inspection); !values.empty()) {
    if (!traced_.values.empty()) {
      throw InputError({file, {}, {}, traced_.values[0].place + " is a trace too", "give one trace for each scenario"});
    }
    traced_.values = std::move(values);
    for (const std::string& warning : inspection.warnings)
      traced_.warnings.push_back(fmt::format("{}: {}", file, warning));
  } else if (tells_of_job(inspection)) {
    of_job_.push_back(std::move(inspection));
  } else if (tells_of_cluster(inspection)) {
    of_cluster_.push_back(std::move(inspection));
  }
}

// Logs of one job at several sizes disagree on the size. The largest is nearest to what will be bought.
void UsersFiles::keep_largest_log() {
  std::string largest;
  int most = -1;
  for (const Inspection& inspection : of_job_) {
    if (!holds<TrainingLog>(inspection)) continue;
    const int gpus = stated_gpus(job_statements({&inspection, 1}, 0));
    if (gpus == 0) unsized_logs_.push_back(inspection.file);
    if (gpus > most) {
      most = gpus;
      largest = inspection.file;
    }
  }
  if (std::erase_if(of_job_,
                    [&](const Inspection& other) { return holds<TrainingLog>(other) && other.file != largest; }) == 0)
    unsized_logs_.clear();
}

std::vector<std::string> UsersFiles::timed_paths() const {
  std::vector<std::string> timed = paths_;
  std::erase_if(timed, [&](const std::string& path) { return std::ranges::count(untimed_, path) > 0; });
  return timed;
}

Statements UsersFiles::job(int gpus) const {
  Statements stated = of_job_.empty() ? Statements{} : job_statements(of_job_, gpus);
  if (traced_.values.empty()) return stated;
  // A trace is the workload. Requests still need a model, which a trainer's files may give.
  Statements traced = traced_;
  const bool serves = traced.values[0].value == R"("serving")";
  const auto of_model = [&](const std::string& key) { return serves && key.starts_with("workload.model"); };
  for (const Statement& statement : stated.values) {
    if (of_model(statement.key)) traced.values.push_back(statement);
  }
  for (const OpenQuestion& question : stated.questions) {
    if (of_model(question.key)) traced.questions.push_back(question);
  }
  for (const Inspection& inspection : of_job_) {
    if (serves && holds<Transformer>(inspection)) continue;
    traced.warnings.push_back(fmt::format("{} is {}, since the workload is the trace {}", inspection.file,
                                          serves ? "read for its model alone" : "left out", traced.values[0].place));
  }
  return traced;
}

Statements UsersFiles::cluster() const {
  Statements stated = of_cluster_.empty() ? Statements{} : cluster_statements(of_cluster_);
  for (const Statement& statement : named_.values) {
    const auto earlier = std::ranges::find(stated.values, statement.key, &Statement::key);
    if (earlier != stated.values.end()) {
      throw InputError({statement.place, statement.key, {}, earlier->place + " gives it too", "give one of the two"});
    }
    stated.values.push_back(statement);
  }
  return stated;
}

int stated_gpus(const Statements& job) {
  const auto found = std::ranges::find(job.values, "cluster.gpus", &Statement::key);
  if (found == job.values.end()) return 0;
  return static_cast<int>(std::clamp<std::int64_t>(scan::integer(found->value).value_or(0), 0, most_starter_gpus));
}

}  // namespace rackcast::command
