#include "scenarios/study/search/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <nlohmann/json.hpp>

#include "scenarios/schema/profile_file.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/result_json.hpp"

namespace rackcast {
namespace {

using SweepClock = std::chrono::steady_clock;
constexpr std::chrono::seconds least_save_interval{5};

Scenario read_sweep_point(const ScenarioFile& file, std::size_t index) {
  const std::size_t combinations = count_combinations(file.sweep());
  return file.variant(index / combinations, settings_at(file.sweep(), index % combinations));
}

// Covers what the file names too, by way of the first point that can be read. A misspelt key, which would make every
// point invalid, is refused here.
std::string sweep_fingerprint(const ScenarioFile& file, const EvaluateOptions& options, std::size_t points) {
  constexpr std::size_t most_tried = 100;
  std::string inputs = fmt::format("{} {}", file.fingerprint(), options.every_rank);
  if (options.network != NetworkChoice::usual) inputs += options.network == NetworkChoice::rates ? " rates" : " queues";
  for (const Parameter& parameter : all_parameters()) inputs += fmt::format(" {}", shipped_profile()->value(parameter));
  for (std::size_t index = 0; index < std::min(points, most_tried); ++index) {
    try {
      Scenario first = read_sweep_point(file, index);
      first.name.clear();
      inputs += json_text(scenario_json(first), -1);
      break;
    } catch (const InputError& error) {
      const bool swept = std::ranges::any_of(
          file.sweep(), [&](const SweepAxis& axis) { return (axis.key + ".").starts_with(error.fault().key + "."); });
      if (swept && error.fault().problem == unknown_key_problem) throw;
    }
  }
  return fmt::format("{:016x}", hash_text(inputs));
}

std::string sweep_point_name(const ScenarioFile& file, std::size_t index) {
  const std::size_t combinations = count_combinations(file.sweep());
  std::string name = file.has_variants() ? file.variant_names()[index / combinations] : "";
  for (const Setting& setting : settings_at(file.sweep(), index % combinations)) {
    name += fmt::format("{}{}={}", name.empty() ? "" : ", ", setting.key, setting.shown());
  }
  return name;
}

// Where the first variant defines the work, that is the first point that runs whole. Each shard finds the same one.
std::optional<Result> point_that_measures(const ScenarioFile& file, const EvaluateOptions& options,
                                          std::size_t points) {
  std::optional<Result> partial;
  for (std::size_t index = 0; index < points; ++index) {
    try {
      Scenario scenario = read_sweep_point(file, index);
      if (!kind_of(scenario).measures_by_first()) break;
      scenario.name = sweep_point_name(file, index);
      Result result = evaluate(scenario, options);
      if (ran_whole(result)) return result;
      if (!partial) partial = std::move(result);
    } catch (const InputError&) {
      continue;  // its own row reports it
    } catch (const StudyCancelled&) {
      break;  // and no point will be started
    }
  }
  return partial;
}

SweepRow evaluate_sweep_point(const ScenarioFile& file, std::size_t index, const EvaluateOptions& options,
                              const std::optional<Result>& first) {
  const std::size_t combinations = count_combinations(file.sweep());
  const std::vector<Setting> settings = settings_at(file.sweep(), index % combinations);
  const std::string variant = file.has_variants() ? file.variant_names()[index / combinations] : "";
  const std::string name = sweep_point_name(file, index);
  Json json;
  try {
    Scenario scenario = read_sweep_point(file, index);
    scenario.name = name;
    Result result = evaluate(scenario, options);
    if (first) kind_of(scenario).measure_by(result, *first);
    json = result_json(result);
  } catch (const InputError& error) {
    // Without the file's path, which may differ from one shard's machine to the next.
    Fault fault = error.fault();
    fault.file.clear();
    json["version"] = result_version;
    json["name"] = name;
    json["error"] = InputError(fault).what();
    json["warnings"] = Json::array();
  }
  Json point;
  point["index"] = index;
  point["variant"] = variant;
  point["settings"] = settings_json(settings);
  json["point"] = std::move(point);
  return sweep_row(json);
}

bool in_shard(std::size_t index, Shard shard) {
  return index % static_cast<std::size_t>(shard.count) + 1 == static_cast<std::size_t>(shard.index);
}

// Progress of another sweep, or of this one before an edit, is of no use and is written over.
void resume_sweep(Sweep& sweep, const std::string& path, const FileStore& files) {
  if (path.empty() || !files.exists(path)) return;
  Sweep saved = read_sweep(files.read_bytes(path, largest_sweep_file), path);
  if (saved.fingerprint != sweep.fingerprint || saved.points != sweep.points) return;
  for (SweepRow& row : saved.rows) {
    if (in_shard(row.index, sweep.shard)) sweep.rows.push_back(std::move(row));
  }
  sweep.resumed = sweep.rows.size();
}

std::vector<std::size_t> points_to_do(const Sweep& sweep) {
  std::vector<bool> done(sweep.points);
  for (const SweepRow& row : sweep.rows) done[row.index] = true;
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < sweep.points; ++index) {
    if (in_shard(index, sweep.shard) && !done[index]) indices.push_back(index);
  }
  return indices;
}

}  // namespace

std::size_t count_combinations(const std::vector<SweepAxis>& axes) {
  std::size_t count = 1;
  for (const SweepAxis& axis : axes) count *= axis.values.size();
  return count;
}

std::vector<Setting> settings_at(const std::vector<SweepAxis>& axes, std::size_t combination) {
  std::vector<Setting> settings(axes.size());
  for (std::size_t index = axes.size(); index-- > 0;) {
    const SweepAxis& axis = axes[index];
    settings[index] = {axis.key, axis.values[combination % axis.values.size()]};
    combination /= axis.values.size();
  }
  return settings;
}

Sweep run_sweep(const ScenarioFile& file, const SweepOptions& options) {
  if (file.sweep().empty() && file.origin().set_keys.empty()) {
    throw file.origin().locate(
        InputError({"", "sweep", "", "the file has none", R"(add one, like "sweep": {"cluster.nodes": [2, 4, 8]})"}));
  }
  Sweep sweep{file.name()};
  for (const SweepAxis& axis : file.sweep()) sweep.keys.push_back(axis.key);
  sweep.points = file.variant_names().size() * count_combinations(file.sweep());
  sweep.shard = options.shard;
  sweep.fingerprint = sweep_fingerprint(file, options.evaluate, sweep.points);
  sweep.complete = false;
  FileStore& files = *file.origin().files;
  resume_sweep(sweep, options.progress_file, files);
  const std::vector<std::size_t> to_do = points_to_do(sweep);
  const std::size_t total = sweep.rows.size() + to_do.size();

  const StudyControl& control = options.control;
  const EvaluateOptions each{.every_rank = options.evaluate.every_rank,
                             .checkpoint = control.checkpoint(),
                             .network = options.evaluate.network,
                             .threads = control.threads};
  const std::optional<Result> first = point_that_measures(file, each, sweep.points);
  std::mutex finishing;
  SweepClock::time_point next_save = SweepClock::now() + least_save_interval;
  const auto save = [&] {
    const SweepClock::time_point start = SweepClock::now();
    if (!options.progress_file.empty()) files.write(options.progress_file, sweep_json_text(sweep));
    // Saving takes at most a twentieth of the time.
    next_save = start + std::max<SweepClock::duration>(least_save_interval, 20 * (SweepClock::now() - start));
  };
  for_each_index(to_do.size(), control.threads, [&](std::size_t turn) {
    if (control.cancelled && control.cancelled()) return;
    SweepRow row;
    try {
      row = evaluate_sweep_point(file, to_do[turn], each, first);
    } catch (const StudyCancelled&) {
      return;  // the points that are done still count
    }
    const std::scoped_lock lock(finishing);
    sweep.rows.push_back(std::move(row));
    if (control.progress) control.progress(sweep.rows.size(), total);
    if (SweepClock::now() > next_save) save();
  });

  std::ranges::sort(sweep.rows, {}, &SweepRow::index);
  sweep.complete = sweep.rows.size() == total;
  if (!sweep.complete) {
    save();
    return sweep;
  }
  if (!options.progress_file.empty()) files.remove(options.progress_file);
  const bool none_valid = std::ranges::none_of(sweep.rows, [](const SweepRow& row) { return row.error.empty(); });
  // Evaluating the first point again throws its error, with the file and line.
  if (none_valid && sweep.shard.count == 1) evaluate(read_sweep_point(file, 0), options.evaluate);
  return sweep;
}

}  // namespace rackcast
