// A sweep as a file: what --json prints, what a shard leaves, and what a cancelled sweep resumes from.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "scenarios/format/files.hpp"
#include "scenarios/format/names.hpp"
#include "scenarios/format/text.hpp"
#include "scenarios/study/result_json.hpp"
#include "scenarios/study/sweep.hpp"

namespace rackcast {
namespace {

struct HeadlineFigure {
  const char* object;  // null for the result itself
  const char* key;
  const char* column = nullptr;  // where the key alone would not tell
};

constexpr auto headline_figures = std::to_array<HeadlineFigure>({
    {nullptr, "step_time_s"},
    {nullptr, "tokens_per_s"},
    {nullptr, "output_tokens_per_s"},
    {nullptr, "items_per_s"},
    {"ttft_s", "p99", "ttft_p99_s"},
    {"tpot_s", "p99", "tpot_p99_s"},
    {"latency_s", "p99", "latency_p99_s"},
    {nullptr, "mfu"},
    {"memory", "peak_bytes"},
    {nullptr, "peak_bus_bytes_per_s"},
    {nullptr, "saturation_bytes"},
    {nullptr, "goodput"},
    {nullptr, "run_time_s"},
    {"cost", "usd_per_hour"},
    {"cost", "usd_per_million_tokens"},
    {"cost", "usd_per_million_items"},
    {"cost", "run_usd"},
    {"cost", "capital_usd"},
    {"cost", "network_usd"},
});

std::vector<SweepFigure> headline_figures_of(const Json& result) {
  std::vector<SweepFigure> figures;
  if (result.contains("points") && !result.at("points").empty()) {
    const Json& last = result.at("points").at(result.at("points").size() - 1);
    for (const char* key : {"time_s", "bus_bytes_per_s"}) figures.push_back({key, last.at(key).get<double>()});
  }
  for (const HeadlineFigure& figure : headline_figures) {
    if (figure.object != nullptr && !result.contains(figure.object)) continue;
    const Json& object = figure.object == nullptr ? result : result.at(figure.object);
    if (!object.contains(figure.key) || !object.at(figure.key).is_number()) continue;
    figures.push_back({figure.column != nullptr ? figure.column : figure.key, object.at(figure.key).get<double>()});
  }
  return figures;
}

[[noreturn]] void refuse_sweep_file(const std::string& file, std::string problem, std::string remedy) {
  throw InputError({file, "", "", std::move(problem), std::move(remedy)});
}

std::string shard_list(const std::vector<std::string>& shards) {
  constexpr std::size_t most_named = 50;
  if (shards.size() <= most_named) return join_words(shards);
  std::vector<std::string> named(shards.begin(), shards.begin() + most_named);
  named.push_back(fmt::format("{} more", shards.size() - most_named));
  return join_words(named);
}

std::string shell_word(const std::string& word) { return "'" + scan::replace_all(word, "'", R"('\'')") + "'"; }

}  // namespace

Shard parse_shard(std::string_view text) {
  std::string_view rest = text;
  const auto index = scan::integer(scan::take_until(rest, '/'));
  const auto count = scan::integer(rest);
  if (!index || !count || *index < 1 || *index > *count || *count > most_shards) {
    refuse("--shard", scan::excerpt(text), "it does not name a shard",
           fmt::format("write I/N, with I from 1 to N and N at most {}", most_shards));
  }
  return {static_cast<int>(*index), static_cast<int>(*count)};
}

SweepRow sweep_row(const Json& point) {
  const Json& place = point.at("point");
  SweepRow row{place.at("index").get<std::size_t>(), place.at("variant").get<std::string>()};
  for (const auto& [key, value] : place.at("settings").get_ref<const Json::object_t&>()) {
    row.settings.push_back({key, json_text(value, -1)});
  }
  row.error = point.value("error", "");
  row.plan = point.value("plan_description", "");
  row.figures = headline_figures_of(point);
  row.warnings = point.at("warnings").get<std::vector<std::string>>();
  row.json = json_text(point, -1);
  return row;
}

std::string sweep_json_text(const Sweep& sweep) {
  Json about;
  about["keys"] = sweep.keys;
  about["points"] = sweep.points;
  about["shard"] = fmt::format("{}/{}", sweep.shard.index, sweep.shard.count);
  about["fingerprint"] = sweep.fingerprint;
  about["complete"] = sweep.complete;
  std::string text = fmt::format("{{\n  \"version\": {},\n  \"name\": {},\n  \"sweep\": {},\n  \"results\": [",
                                 result_version, json_text(sweep.name, -1), json_text(about, -1));
  for (const SweepRow& row : sweep.rows) {
    text += &row == sweep.rows.data() ? "\n    " : ",\n    ";
    text += row.json;
  }
  return text + "\n  ]\n}\n";
}

Sweep read_sweep(std::string_view text, const std::string& file) {
  const std::string remedy = "give a file that `sweep --json` wrote";
  Sweep sweep;
  try {
    const Json rest =
        stream_json_list(text, file, "results", [&](const Json& point) { sweep.rows.push_back(sweep_row(point)); });
    if (rest.at("version").get<int>() > result_version) {
      refuse_sweep_file(file, "a later Rackcast wrote it", "upgrade Rackcast");
    }
    const Json& about = rest.at("sweep");
    sweep.name = rest.at("name").get<std::string>();
    sweep.keys = about.at("keys").get<std::vector<std::string>>();
    sweep.points = about.at("points").get<std::size_t>();
    sweep.shard = parse_shard(about.at("shard").get<std::string>());
    sweep.fingerprint = about.at("fingerprint").get<std::string>();
    sweep.complete = about.at("complete").get<bool>();
  } catch (const Json::exception&) {
    refuse_sweep_file(file, "it does not hold a sweep's results", remedy);
  } catch (const InputError& error) {
    throw error.in_file(file);
  }
  std::ranges::sort(sweep.rows, {}, &SweepRow::index);
  const bool repeats = std::ranges::adjacent_find(sweep.rows, {}, &SweepRow::index) != sweep.rows.end();
  const bool misfit = std::ranges::any_of(sweep.rows, [&](const SweepRow& row) {
    return row.index >= sweep.points || row.settings.size() != sweep.keys.size();
  });
  if (repeats || misfit || sweep.points > most_sweep_points) {
    refuse_sweep_file(file, "its results are not those of the sweep that it describes", remedy);
  }
  return sweep;
}

Sweep merge_shards(const std::vector<std::string>& paths) {
  if (paths.empty()) refuse("", "", "there are no shards to merge", "name the files that the shards wrote");
  Sweep whole;
  std::vector<const std::string*> sources;
  for (const std::string& path : paths) {
    Sweep part = read_sweep(read_text(path, largest_sweep_file), path);
    if (sources.empty()) {
      whole = {part.name, part.keys, part.points, part.shard, part.fingerprint};
      sources.resize(static_cast<std::size_t>(part.shard.count));
    }
    const std::string shard = fmt::format("shard {}/{}", part.shard.index, part.shard.count);
    if (part.fingerprint != whole.fingerprint || part.shard.count != whole.shard.count || part.keys != whole.keys) {
      refuse_sweep_file(path, fmt::format("{} is not of the same sweep as {}", shard, paths.front()),
                        "run every shard with the same file, flags and number of shards");
    }
    const std::string*& source = sources[static_cast<std::size_t>(part.shard.index - 1)];
    if (source != nullptr) refuse_sweep_file(path, fmt::format("{} is in {} too", shard, *source), "name it once");
    source = &path;
    const auto expected = (part.points + sources.size() - static_cast<std::size_t>(part.shard.index)) / sources.size();
    if (part.rows.size() != expected) {
      refuse_sweep_file(path, fmt::format("{} is unfinished, with {} of {} points", shard, part.rows.size(), expected),
                        "run it again");
    }
    std::ranges::move(part.rows, std::back_inserter(whole.rows));
  }
  std::vector<std::string> missing;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (sources[index] == nullptr) missing.push_back(fmt::format("{}/{}", index + 1, sources.size()));
  }
  if (!missing.empty()) {
    refuse("", "",
           fmt::format(fmt::runtime(missing.size() == 1 ? "shard {} is missing" : "shards {} are missing"),
                       shard_list(missing)),
           fmt::format("run the sweep with --shard {} --json, and merge again", missing.front()));
  }
  std::ranges::sort(whole.rows, {}, &SweepRow::index);
  whole.shard = {};
  return whole;
}

std::string slurm_array_script(const SlurmArray& array) {
  if (array.shards < 1 || array.shards > most_shards) {
    refuse("shards", std::to_string(array.shards), "it is out of range", fmt::format("use from 1 to {}", most_shards));
  }
  std::string command = shell_word(array.program) + " sweep";
  for (const std::string& argument : array.arguments) command += " " + shell_word(argument);
  if (std::ranges::none_of(array.arguments, [](const std::string& word) { return word.starts_with("--threads"); })) {
    command += R"( --threads "${SLURM_CPUS_PER_TASK:-1}")";
  }
  // The user's words stand only in quotes, and below the first command, where sbatch has stopped reading options.
  return fmt::format(R"(#!/bin/sh
#SBATCH --job-name=rackcast-sweep
#SBATCH --array=1-{0}
#SBATCH --ntasks=1
# Submit with sbatch, from the folder in which this was written. Each task leaves one shard to merge.
set -eu
directory={1}
mkdir -p -- "$directory"
result="$directory/shard-$SLURM_ARRAY_TASK_ID-of-{0}.json"
{2} --shard "$SLURM_ARRAY_TASK_ID/{0}" --json >"$result.part"
mv -- "$result.part" "$result"
)",
                     array.shards, shell_word(array.directory), command);
}

}  // namespace rackcast
