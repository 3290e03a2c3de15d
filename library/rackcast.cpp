#include "rackcast/rackcast.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "scenarios/io/files.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/result_json.hpp"
#include "sim/error.hpp"

namespace rackcast::inline v1 {
namespace {

ScenarioFile open_source(const Source& source, const Request& request) {
  const LoadOptions options{.sets = request.sets, .profile = request.profile};
  if (!source.text) return ScenarioFile::load(source.path, options);
  return ScenarioFile::parse(decode_text(*source.text, source.path), source.path, options);
}

std::optional<double> figure_in(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_number() ? std::optional(found->get<double>()) : std::nullopt;
}

// The figures come from the JSON, so that the two cannot disagree.
Prediction prediction_of(const Result& result) {
  const Json json = result_json(result);
  const Json cost = json.value("cost", Json::object());
  return {.name = result.name(),
          .plan = result.summary.plan,
          .fits = result.summary.fits,
          .step_time_s = figure_in(json, "step_time_s"),
          .tokens_per_s = figure_in(json, json.contains("tokens_per_s") ? "tokens_per_s" : "output_tokens_per_s"),
          .run_time_s = figure_in(json, "run_time_s"),
          .usd_per_hour = result.economics.cost.usd_per_hour,
          .usd_per_million_tokens = figure_in(cost, "usd_per_million_tokens"),
          .run_usd = figure_in(cost, "run_usd"),
          .capital_usd = figure_in(cost, "capital_usd"),
          .warnings = result.warnings,
          .json = json_text(json)};
}

}  // namespace

Source Source::from_file(std::string path) { return {std::move(path), std::nullopt}; }

Source Source::from_text(std::string text, std::string path) { return {std::move(path), std::move(text)}; }

Prediction predict(const Source& source, const Request& request) try {
  return prediction_of(evaluate(open_source(source, request).base(), {.every_rank = request.every_rank}));
} catch (const InputError& error) {
  throw ScenarioError(error.what());
}

Ranking rank_variants(const std::vector<Source>& sources, const Request& request) try {
  if (sources.empty()) refuse("sources", "", "there is nothing to compare", "give at least one scenario");
  if (request.threads < 0) {
    refuse("threads", std::to_string(request.threads), "it is negative", "give a count, or 0 for one for each core");
  }
  std::vector<ScenarioFile> files;
  files.reserve(sources.size());
  for (const Source& source : sources) files.push_back(open_source(source, request));
  const Comparison comparison = compare(variants_of(files), {.every_rank = request.every_rank}, request.threads);
  Ranking ranking{.fastest = comparison.verdict.fastest,
                  .cheapest = comparison.verdict.cheapest,
                  .too_close_to_call = comparison.verdict.too_close_to_call,
                  .reason = comparison.verdict.reason(),
                  .json = json_text(comparison_json(comparison))};
  for (const Result& result : comparison.results) ranking.predictions.push_back(prediction_of(result));
  return ranking;
} catch (const InputError& error) {
  throw ScenarioError(error.what());
}

const char* library_version() { return RACKCAST_VERSION; }

}  // namespace rackcast::inline v1
