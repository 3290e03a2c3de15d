// A sweep as a file: what --json prints, what a shard leaves, and what a cancelled sweep resumes from.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/study/result_json.hpp"
#include "scenarios/study/search/sweep.hpp"
#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {
namespace {

std::vector<SweepFigure> headline_figures_of(const Json& result) {
  const WorkloadKind* kind = find_workload_kind(result.value("kind", ""));
  std::vector<SweepFigure> figures = kind != nullptr ? kind->sweep_figures(result) : std::vector<SweepFigure>{};
  std::ranges::move(figures_at(result, {{nullptr, "goodput"},
                                        {nullptr, "run_time_s"},
                                        {"cost", "usd_per_hour"},
                                        {"cost", "usd_per_million_tokens"},
                                        {"cost", "usd_per_million_items"},
                                        {"cost", "run_usd"},
                                        {"cost", "capital_usd"},
                                        {"cost", "network_usd"}}),
                    std::back_inserter(figures));
  return figures;
}

Standing standing_in(const Json& result) {
  if (!result.value(Json::json_pointer("/memory/fits"), true)) return Standing::does_not_fit;
  const bool carries_load = !result.value("overloaded", false) && result.value("meets_target", true);
  return carries_load ? Standing::as_asked : Standing::falls_short;
}

}  // namespace

SweepRow sweep_row(const Json& point) {
  const Json& place = point.at("point");
  SweepRow row{place.at("index").get<std::size_t>(), place.at("variant").get<std::string>()};
  for (const auto& [key, value] : place.at("settings").get_ref<const Json::object_t&>()) {
    row.settings.push_back({key, json_text(value, -1)});
  }
  row.error = point.value("error", "");
  row.plan = point.value("plan_description", "");
  row.standing = standing_in(point);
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
      refuse("", "", "a later Rackcast wrote it", "upgrade Rackcast");
    }
    const Json& about = rest.at("sweep");
    sweep.name = rest.at("name").get<std::string>();
    sweep.keys = about.at("keys").get<std::vector<std::string>>();
    sweep.points = about.at("points").get<std::size_t>();
    sweep.shard = parse_shard(about.at("shard").get<std::string>());
    sweep.fingerprint = about.at("fingerprint").get<std::string>();
    sweep.complete = about.at("complete").get<bool>();
  } catch (const Json::exception&) {
    throw InputError({file, "", "", "it does not hold a sweep's results", remedy});
  } catch (const InputError& error) {
    throw error.in_file(file);
  }
  std::ranges::sort(sweep.rows, {}, &SweepRow::index);
  const bool repeats = std::ranges::adjacent_find(sweep.rows, {}, &SweepRow::index) != sweep.rows.end();
  const bool misfit = std::ranges::any_of(sweep.rows, [&](const SweepRow& row) {
    return row.index >= sweep.points || row.settings.size() != sweep.keys.size();
  });
  if (repeats || misfit || sweep.points > most_sweep_points) {
    throw InputError({file, "", "", "its results are not those of the sweep that it describes", remedy});
  }
  return sweep;
}

}  // namespace rackcast
