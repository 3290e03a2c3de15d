#include "calibrate/fit/validation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "scenarios/study/uncertainty.hpp"

namespace rackcast {
namespace {

constexpr int validation_version = 1;

struct ScoreRule {
  const char* name;
  const char* title;
  FigureKind kind;
  bool experts_only = false;
  Bytes smallest{};
  std::string_view software{};  // empty for any
};
constexpr auto score_rules = std::to_array<ScoreRule>(
    {{"step_time", "Step time", FigureKind::step_time},
     {"step_time_experts", "Step time, expert models", FigureKind::step_time, true},
     {"peak_memory", "Peak memory", FigureKind::peak_memory},
     {"collective", "Collectives, all sizes", FigureKind::collective_time},
     {"collective_large", "Collectives, from 64 MiB", FigureKind::collective_time, false, mebibytes(64)},
     {"throughput", "Serving throughput", FigureKind::throughput},
     {"tpot", "Time per token", FigureKind::tpot},
     {"ttft", "Time to first token", FigureKind::ttft},
     {"rl_step", "RL step", FigureKind::rl_step},
     {"rl_rollout", "RL rollout", FigureKind::rollout},
     {"rl_log_probs", "RL log-probabilities", FigureKind::log_probs},
     {"rl_update", "RL update", FigureKind::update},
     {"rl_weight_sync", "RL weight sync", FigureKind::weight_sync},
     {"finish", "Last flow", FigureKind::finish},
     {"victims_finish", "Victims of pauses", FigureKind::victims_finish},
     {"hpl", "HPL", FigureKind::flop_rate, false, {}, "hpl"},
     {"hpcg", "HPCG", FigureKind::flop_rate, false, {}, "hpcg"},
     {"solver_rate", "A solver's rate", FigureKind::flop_rate, false, {}, "solver"},
     {"kernel", "Single kernels", FigureKind::kernel_time}});

}  // namespace

double quantile_of(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], place - static_cast<double>(below));
}

std::vector<Score> score(const std::vector<Measurement>& measurements, const Predictions& predictions, bool by_family) {
  // By grade, rule and family.
  std::map<std::tuple<bool, std::size_t, std::string>, std::vector<double>> groups;
  for (std::size_t index = 0; index < measurements.size(); ++index) {
    const Measurement& measurement = measurements[index];
    const LeftOutError run = measurement.description();
    const bool experts = run.experts;
    for (std::size_t at = 0; at < measurement.figures.size(); ++at) {
      const MeasuredFigure& figure = measurement.figures[at];
      for (std::size_t number = 0; number < score_rules.size(); ++number) {
        const ScoreRule& rule = score_rules[number];
        if (figure.kind != rule.kind || figure.size < rule.smallest || (rule.experts_only && (by_family || !experts))) {
          continue;
        }
        if (!rule.software.empty() && rule.software != run.software) continue;
        groups[{!measurement.scored(), number, by_family ? measurement.family : ""}].push_back(
            predictions[index][at] / figure.measured - 1);
      }
    }
  }
  std::vector<Score> scores;
  for (auto& [key, errors] : groups) {
    const auto& [unscored, number, family] = key;
    const double bias = quantile_of(errors, 0.5);
    for (double& error : errors) error = std::abs(error);
    scores.push_back({score_rules[number].name, score_rules[number].title, family, !unscored,
                      static_cast<int>(errors.size()), quantile_of(errors, 0.5), quantile_of(errors, 0.9), bias});
  }
  return scores;
}

std::vector<FamilyError> step_errors(const std::vector<Measurement>& measurements, const Predictions& predictions) {
  std::vector<FamilyError> errors;
  for (std::size_t index = 0; index < measurements.size(); ++index) {
    const Measurement& measurement = measurements[index];
    const MeasuredFigure& figure = measurement.figures.front();
    if (predictions[index].empty()) continue;
    const bool paces = figure.kind == FigureKind::step_time || figure.kind == FigureKind::throughput ||
                       figure.kind == FigureKind::rl_step || figure.kind == FigureKind::flop_rate;
    if (!measurement.scored() || !paces) continue;
    // The interval of a scientific code is of its time.
    const double sign = figure.kind == FigureKind::flop_rate ? -1 : 1;
    errors.push_back({measurement.family, measurement.description()});
    errors.back().error.log_error =
        std::round(sign * std::log(predictions[index].front() / figure.measured) * 1e4) / 1e4;
  }
  return errors;
}

std::optional<Coverage> interval_coverage(std::vector<FamilyError> runs, const std::vector<LeftOutError>* known) {
  std::erase_if(runs, [](const FamilyError& run) { return run.error.workload != "training"; });
  if (runs.empty()) return {};
  Coverage coverage{static_cast<int>(runs.size())};
  std::vector<double> half_widths;
  for (const FamilyError& run : runs) {
    std::vector<LeftOutError> others;
    for (const FamilyError& other : runs) {
      if (known == nullptr && other.family != run.family) others.push_back(other.error);
    }
    const Uncertainty interval = uncertainty_of(run.error, known != nullptr ? *known : others);
    const double measured = std::exp(-run.error.log_error);
    if (measured >= interval.low_factor && measured <= interval.high_factor) coverage.covered += 1.0 / coverage.runs;
    half_widths.push_back((interval.high_factor - interval.low_factor) / 2);
  }
  coverage.median_half_width = quantile_of(half_widths, 0.5);
  return coverage;
}

Json scores_json(const std::vector<Score>& scores) {
  Json list = Json::array();
  for (const Score& entry : scores) {
    Json item{{"figure", entry.name},         {"scored", entry.scored}, {"count", entry.count},
              {"median_error", entry.median}, {"p90_error", entry.p90}, {"bias", entry.bias}};
    if (!entry.family.empty()) item["family"] = entry.family;
    list.push_back(std::move(item));
  }
  return list;
}

Json validation_json(const Validation& validation) {
  Json json{{"version", validation_version},
            {"name", "validation"},
            {"method", validation.method},
            {"warnings", validation.warnings},
            {"summary", scores_json(validation.overall)},
            {"families", scores_json(validation.by_family)}};
  if (const auto& coverage = validation.coverage) {
    json["interval"] = {
        {"runs", coverage->runs}, {"covered", coverage->covered}, {"median_half_width", coverage->median_half_width}};
  }
  if (!validation.pairs.scores.empty()) json["pairs"] = pair_report_json(validation.pairs);
  Json records = Json::array();
  for (std::size_t index = 0; index < validation.measurements.size(); ++index) {
    const Measurement& measurement = validation.measurements[index];
    Json figures = Json::array();
    for (std::size_t at = 0; at < measurement.figures.size(); ++at) {
      const MeasuredFigure& figure = measurement.figures[at];
      const double predicted = validation.predictions[index][at];
      figures.push_back({{"figure", figure_name(figure.kind)},
                         {"measured", figure.measured},
                         {"predicted", predicted},
                         {"error", predicted / figure.measured - 1}});
      if (figure.kind == FigureKind::collective_time) figures.back()["bytes"] = std::llround(figure.size.value);
    }
    records.push_back({{"id", measurement.id},
                       {"family", measurement.family},
                       {"grade", measurement.grade},
                       {"kind", subject_name(measurement.subject())},
                       {"figures", std::move(figures)}});
  }
  json["records"] = std::move(records);
  return json;
}

}  // namespace rackcast
