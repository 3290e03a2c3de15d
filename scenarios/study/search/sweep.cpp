#include "scenarios/study/search/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <nlohmann/json.hpp>
#include <system_error>

#include "scenarios/schema/profile_file.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/result_json.hpp"
#include "scenarios/study/search/sweep_file.hpp"
#include "scenarios/study/search/sweep_progress.hpp"

namespace rackcast {
namespace {

Scenario read_sweep_point(const ScenarioFile& file, std::size_t index) {
  const std::size_t combinations = count_combinations(file.sweep());
  return file.variant(index / combinations, settings_at(file.sweep(), index % combinations));
}

// Covers what the file names too, by way of the first point that can be read. A misspelt key, which would make every
// point invalid, is refused here.
std::string sweep_fingerprint(const ScenarioFile& file, const EvaluateOptions& options, std::size_t points) {
  constexpr std::size_t most_tried = 100;
  std::string inputs = fmt::format("{} {}", file.fingerprint(), evaluation_text(options));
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
  return sweep_row(json, json_text(json, -1));
}

void add_missing_points(SweepRows& rows, const Sweep& sweep, const ScenarioFile& file, const SweepOptions& options) {
  std::vector<std::size_t> to_do;
  for (std::size_t index = 0; index < sweep.points; ++index) {
    if (sweep.shard.has(index) && !rows.holds(index)) to_do.push_back(index);
  }
  if (to_do.empty()) return;
  const StudyControl& control = options.control;
  const EvaluateOptions each{.every_rank = options.evaluate.every_rank,
                             .checkpoint = control.checkpoint(),
                             .network = options.evaluate.network,
                             .threads = control.threads};
  const std::optional<Result> first = point_that_measures(file, each, sweep.points);
  std::mutex finishing;
  for_each_index(to_do.size(), control.threads, [&](std::size_t turn) {
    if (control.cancelled && control.cancelled()) return;
    SweepRow row;
    try {
      row = evaluate_sweep_point(file, to_do[turn], each, first);
    } catch (const StudyCancelled&) {
      return;  // the points that are done still count
    }
    const std::scoped_lock lock(finishing);
    rows.add(row);
    if (control.progress) control.progress(rows.size(), sweep.shard.share_of(sweep.points));
  });
}

// Where the outputs may yet be written, or another fault is on its way out, a full disk is no reason to stop here.
void close_even_if_unsaved(SweepRows& rows) {
  try {
    rows.close(sweep_tail_text);
  } catch (const std::system_error&) {
    return;
  }
}

}  // namespace

std::string evaluation_text(const EvaluateOptions& options) {
  std::string text = fmt::format("{}", options.every_rank);
  if (options.network != NetworkChoice::usual) text += options.network == NetworkChoice::rates ? " rates" : " queues";
  for (const Parameter& parameter : all_parameters()) text += fmt::format(" {}", shipped_profile()->value(parameter));
  return text;
}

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
  Sweep sweep{{file.name()}};
  for (const SweepAxis& axis : file.sweep()) sweep.keys.push_back(axis.key);
  sweep.points = file.variant_names().size() * count_combinations(file.sweep());
  sweep.shard = options.shard;
  sweep.fingerprint = sweep_fingerprint(file, options.evaluate, sweep.points);
  sweep.complete = false;
  sweep.progress = {file.origin().files, options.progress_file};
  const std::shared_ptr<SweepRows> rows = resume_sweep(sweep);
  sweep.rows = rows;
  try {
    add_missing_points(*rows, sweep, file, options);
  } catch (...) {
    close_even_if_unsaved(*rows);
    throw;
  }
  sweep.complete = rows->size() == sweep.shard.share_of(sweep.points);
  if (!sweep.complete) {
    rows->close(sweep_tail_text);
    return sweep;
  }
  close_even_if_unsaved(*rows);
  if (!rows->any_valid() && sweep.shard.count == 1) {
    discard_progress(sweep);
    // Evaluating the first point again throws its error, with the file and line.
    evaluate(read_sweep_point(file, 0), options.evaluate);
  }
  return sweep;
}

}  // namespace rackcast
