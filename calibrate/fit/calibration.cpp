#include "calibrate/fit/calibration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "calibrate/fit/health.hpp"
#include "scenarios/io/safe_text.hpp"
#include "scenarios/schema/profile_file.hpp"
#include "sim/median.hpp"

namespace rackcast {
namespace {

constexpr int calibration_version = 1;
// A run on the cluster itself says as much about it as this many published runs of the same kind, at most.
constexpr double own_run_weight = 25;
constexpr double unexplained_ratio = 1.5;
constexpr double most_mishaps_share = 0.2;

Validation compare_with(Evidence evidence, Predictions predictions, std::string method) {
  Validation validation{std::move(evidence.measurements), std::move(predictions), std::move(method)};
  validation.overall = score(validation.measurements, validation.predictions, false);
  validation.by_family = score(validation.measurements, validation.predictions, true);
  validation.warnings = std::move(evidence.warnings);
  return validation;
}

// Of predicted / measured over a run's figures, but for those that the fit hardly heeds.
double middle_ratio(const Measurement& measurement, const std::vector<double>& predicted) {
  std::vector<double> ratios;
  for (std::size_t at = 0; at < predicted.size(); ++at) {
    const MeasuredFigure& figure = measurement.figures[at];
    if (figure.kind != FigureKind::peak_memory && figure.kind != FigureKind::ttft) {
      ratios.push_back(predicted[at] / figure.measured);
    }
  }
  return ratios.empty() ? 1 : middle_of(ratios);
}

bool is_unexplained(const Measurement& measurement, const std::vector<double>& predicted) {
  return std::abs(std::log(middle_ratio(measurement, predicted))) > std::log(unexplained_ratio);
}

// The runs that the fitted profile is still far from. Single kernels are too many, and too noisy, to count.
std::vector<std::size_t> unexplained_runs(const std::vector<Measurement>& measurements, const Predictions& after) {
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < measurements.size(); ++index) {
    const Measurement& run = measurements[index];
    if (run.subject() != Subject::kernel && is_unexplained(run, after[index])) found.push_back(index);
  }
  return found;
}

void warn_of_unexplained(Evidence& evidence, const Predictions& after) {
  for (const std::size_t index : unexplained_runs(evidence.measurements, after)) {
    const Measurement& run = evidence.measurements[index];
    evidence.warnings.push_back(
        fmt::format("{}: {} measured {:.3g} times what the fitted profile predicts, and so is not explained by it; "
                    "check its units, and that the scenario is what ran",
                    run.file, run.id, 1 / middle_ratio(run, after[index])));
  }
}

std::vector<LeftOutError> errors_of(const std::vector<Measurement>& measurements, const Predictions& left_out) {
  std::vector<LeftOutError> errors;
  for (FamilyError& run : step_errors(measurements, left_out)) errors.push_back(std::move(run.error));
  return errors;
}

// One entry for each kind of thing that was measured on the cluster, where there is no step error to say so.
void note_what_was_measured(const std::vector<Measurement>& measurements, const Predictions& after,
                            std::vector<LeftOutError>& errors) {
  std::set<std::tuple<std::string, std::string, std::string>> noted;
  const bool lone_step = errors.empty();
  for (std::size_t index = 0; index < measurements.size(); ++index) {
    const Measurement& measurement = measurements[index];
    if (measurement.figures.front().kind == FigureKind::peak_memory || is_unexplained(measurement, after[index])) {
      continue;
    }
    LeftOutError entry = measurement.description();
    const bool only_step = lone_step && measurement.subject() == Subject::training;
    if (only_step) entry.workload = "step";
    // Whole jobs have errors of their own.
    if ((measurement.subject() > Subject::collective && !only_step) || entry.architecture.empty()) continue;
    entry.gpus = std::max(1, entry.gpus);
    entry.weight = own_run_weight;
    if (noted.emplace(entry.workload, entry.architecture, entry.technology).second) errors.push_back(entry);
  }
}

// What one's own runs add to the intervals.
std::vector<LeftOutError> own_errors(const std::vector<Measurement>& measurements, Predictions left_out,
                                     const Predictions& after) {
  // A few wild runs are mishaps, which say nothing of how well healthy ones are predicted.
  const std::vector<std::size_t> wild = unexplained_runs(measurements, after);
  if (static_cast<double>(wild.size()) <= most_mishaps_share * static_cast<double>(measurements.size())) {
    for (const std::size_t index : wild) left_out[index].clear();
  }
  std::vector<LeftOutError> errors = errors_of(measurements, left_out);
  // With its only run left out a fit has nothing, so that error says nothing of the fit.
  if (errors.size() == 1) errors.clear();
  // The next run falls outside the range of n others with a chance of 2 / (n + 1), so a few must not drown the rest.
  for (LeftOutError& error : errors) {
    const auto alike = static_cast<double>(std::ranges::count(errors, error.workload, &LeftOutError::workload));
    error.weight = std::clamp(alike, 2.0, own_run_weight);
  }
  note_what_was_measured(measurements, after, errors);
  return errors;
}

}  // namespace

Calibration calibrate(Evidence evidence, const CalibrationPlan& plan) {
  const std::vector<Measurement>& measurements = evidence.measurements;
  const auto [source, folds] = plan.own_cluster ? std::pair(Source::one_cluster, Folds::records)
                                                : std::pair(Source::many_clusters, Folds::families);
  for (Measurement& measurement : evidence.measurements) measurement.checkpoint = plan.control.checkpoint();
  const int threads = plan.control.threads;
  const std::size_t pass = measurements.size();
  WorkTally tally(plan.control, 4 * pass);
  const Predictions before = predict_all(measurements, plan.start, threads, false, &tally);
  const Fit fit(measurements, plan.start, source, threads, &tally);
  tally.reach(2 * pass);
  Predictions after = predict_all(measurements, fit.profile(), threads, false, &tally);
  const Predictions left_out = fit.cross_validate(folds);
  tally.reach(4 * pass);

  Calibration calibration{.fitted = fit.fitted(),
                          .before = score(measurements, before, false),
                          .left_out = score(measurements, left_out, false)};
  for (const FittedParameter& fitted : calibration.fitted) {
    calibration.profile.values[fitted.parameter->name] = fitted.after;
  }
  if (plan.own_cluster) {
    calibration.profile.errors = own_errors(measurements, left_out, after);
    calibration.troubles = std::move(evidence.troubles);
    std::ranges::move(slow_runs(measurements, before), std::back_inserter(calibration.troubles));
    calibration.not_measured = not_measured(measurements, plan.target);
    warn_of_unexplained(evidence, after);
  } else {
    calibration.profile.errors = errors_of(measurements, left_out);
    const std::vector<MeasuredPair> pairs =
        measured_pairs(measurements, left_out, evidence.pairs, fit.profile(), threads);
    calibration.pairs = score_pairs(pairs, {.errors = calibration.profile.errors});
    calibration.profile.pair_spreads = fit_pair_spreads(pairs);
  }
  calibration.after = compare_with(std::move(evidence), std::move(after), "profile");
  return calibration;
}

Validation validate(Evidence evidence, const Profile& profile, std::optional<Folds> folds, const StudyControl& control,
                    bool every_rank, NetworkChoice network) {
  for (Measurement& measurement : evidence.measurements) measurement.checkpoint = control.checkpoint();
  const std::size_t total = (folds ? 2 : 1) * evidence.measurements.size();
  WorkTally tally(control, total);
  Predictions predictions =
      folds ? Fit(evidence.measurements, profile, profile.values.empty() ? Source::many_clusters : Source::one_cluster,
                  control.threads, &tally)
                  .cross_validate(*folds)
            : predict_all(evidence.measurements, profile, control.threads, every_rank, &tally, network);
  tally.reach(total);
  for (std::size_t index = predictions.size(); index-- > 0;) {
    if (!predictions[index].empty()) continue;
    predictions.erase(predictions.begin() + static_cast<std::ptrdiff_t>(index));
    evidence.measurements.erase(evidence.measurements.begin() + static_cast<std::ptrdiff_t>(index));
  }
  if (predictions.empty()) {
    refuse("--cross-validate", "sizes", "no family has eight dense training runs", "use records");
  }
  constexpr std::array fold_names{"records", "families", "sizes"};
  const char* method = folds ? fold_names.at(static_cast<std::size_t>(*folds)) : "profile";
  // The priors would misjudge how long a run waits for communication.
  const Profile timing = folds && profile.values.empty() ? *shipped_profile() : profile;
  PairReport pairs =
      score_pairs(measured_pairs(evidence.measurements, predictions, evidence.pairs, timing, control.threads), profile);
  Validation validation = compare_with(std::move(evidence), std::move(predictions), method);
  validation.pairs = std::move(pairs);
  validation.coverage = interval_coverage(step_errors(validation.measurements, validation.predictions),
                                          profile.errors.empty() ? nullptr : &profile.errors);
  return validation;
}

std::string profile_text(const Calibration& calibration) {
  // An error to a line keeps the file short, and its changes readable.
  Json json = profile_json(calibration.profile);
  const Json errors = json.contains("errors") ? json.at("errors") : Json::array();
  json.erase("errors");
  std::string text = json.dump(2);
  text.resize(text.size() - 2);
  text += ",\n  \"errors\": [";
  for (std::size_t index = 0; index < errors.size(); ++index) {
    text += (index == 0 ? "\n    " : ",\n    ") + errors[index].dump();
  }
  return printable_json(text + "\n  ]\n}\n");
}

Json calibration_json(const Calibration& calibration) {
  Json parameters = Json::array();
  for (const FittedParameter& fitted : calibration.fitted) {
    const Parameter& parameter = *fitted.parameter;
    parameters.push_back({{"name", parameter.name},
                          {"unit", parameter.unit},
                          {"meaning", parameter.meaning},
                          {"before", fitted.before},
                          {"after", fitted.after},
                          {"low", parameter.low},
                          {"high", parameter.high},
                          {"on_bound", fitted.on_bound()},
                          {"fitted_to", subject_name(fitted.subject)},
                          {"scored", fitted.from_scored}});
  }
  std::vector<std::string> warnings = calibration.troubles;
  warnings.insert(warnings.end(), calibration.after.warnings.begin(), calibration.after.warnings.end());
  return {{"version", calibration_version},
          {"name", "calibration"},
          {"warnings", warnings},
          {"parameters", std::move(parameters)},
          {"before", scores_json(calibration.before)},
          {"after", scores_json(calibration.after.overall)},
          {"left_out", scores_json(calibration.left_out)},
          {"left_out_pairs", pair_report_json(calibration.pairs)},
          {"unhealthy", calibration.troubles},
          {"not_measured", calibration.not_measured}};
}

}  // namespace rackcast
