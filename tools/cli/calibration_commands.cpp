#include "tools/cli/calibration_commands.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/format/files.hpp"
#include "scenarios/format/names.hpp"
#include "scenarios/format/profile_file.hpp"
#include "scenarios/format/scenario_file.hpp"
#include "tools/report/calibration_views.hpp"

namespace rackcast {
namespace {

std::optional<Scenario> load_context(const CalibrationOptions& options) {
  if (options.scenario.empty()) {
    if (!options.sets.empty()) refuse("--set", options.sets.front(), "there is no scenario to change", "add --scenario FILE");
    return {};
  }
  return ScenarioFile::load(options.scenario, {options.sets}).base();
}

Evidence chosen_evidence(const CalibrationOptions& options, const std::optional<Scenario>& context) {
  Evidence evidence = options.files.empty() ? built_in_evidence() : gather_evidence(options.files, context);
  Names families;
  for (const Measurement& measurement : evidence.measurements) {
    if (std::ranges::find(families, measurement.family) == families.end()) families.emplace_back(measurement.family);
  }
  for (const auto& [flag, names] : {std::pair{"--family", &options.families}, {"--without-family", &options.without_families}}) {
    for (const std::string& name : *names) {
      if (std::ranges::find(families, name) == families.end()) refuse(flag, name, "no measurement is of this family", suggest_name(name, families));
    }
  }
  std::erase_if(evidence.measurements, [&](const Measurement& measurement) {
    const auto among = [&](const std::vector<std::string>& names) { return std::ranges::find(names, measurement.family) != names.end(); };
    return among(options.without_families) || (!options.families.empty() && !among(options.families));
  });
  if (evidence.measurements.empty()) refuse("--without-family", "", "no measurement is left", "leave out fewer families");
  for (Measurement& measurement : evidence.measurements) {
    auto* scenario = std::get_if<Scenario>(&measurement.run);
    if (scenario != nullptr && options.seed != 1) scenario->seed = options.seed;
  }
  return evidence;
}

// The shipped profile has seen the built-in measurements, so a fit to them starts from the priors.
bool starts_from_priors(const CalibrationOptions& options, bool fits) { return options.from_priors || (fits && options.files.empty()); }

Profile starting_profile(const CalibrationOptions& options, bool fits) {
  const Profile base = starts_from_priors(options, fits) ? Profile{} : *shipped_profile();
  return options.profile.empty() ? base : lay_over(base, load_profile(options.profile));
}

std::string json_document(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace); }

}  // namespace

Answer run_validate(const CalibrationOptions& options) {
  std::optional<Folds> folds;
  if (options.cross_validate != CrossValidation::usual) folds = options.cross_validate == CrossValidation::records ? Folds::records : Folds::families;
  const Validation validation = validate(chosen_evidence(options, load_context(options)), starting_profile(options, folds.has_value()), folds,
                                         options.threads, options.every_rank);
  return {validation_view(validation), json_document(validation_json(validation))};
}

Answer run_calibrate(const CalibrationOptions& options) {
  if (options.files.empty() && !options.from_priors) {
    refuse("FILE", "", "there is nothing to fit to", "name the kit's output, logs or records; or add --from-priors to refit the built-in measurements");
  }
  const std::optional<Scenario> context = load_context(options);
  Calibration calibration = calibrate(chosen_evidence(options, context),
      {starting_profile(options, true), !options.from_priors, context ? &context->cluster : nullptr, options.threads});
  if (!options.profile.empty()) calibration.profile = lay_over(load_profile(options.profile), calibration.profile);
  write_atomically(options.output, profile_text(calibration));
  return {calibration_view(calibration, options.output), json_document(calibration_json(calibration))};
}

}  // namespace rackcast
