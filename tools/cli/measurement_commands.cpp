#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/io/files.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/schema/profile_file.hpp"
#include "scenarios/study/result_json.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/scenario_input.hpp"
#include "tools/report/views/calibration_views.hpp"
#include "tools/report/views/inspect_view.hpp"

namespace rackcast {
namespace {

std::optional<Scenario> load_context(const Options& options) {
  if (options.scenario.empty()) {
    if (!options.sets.empty()) {
      refuse("--set", options.sets.front(), "there is no scenario to change", "add --scenario FILE");
    }
    return {};
  }
  return load_scenario_file(options.scenario, {.sets = options.sets}).base();
}

Evidence chosen_evidence(const Options& options, const std::optional<Scenario>& context) {
  Evidence evidence = options.arguments.empty() ? built_in_evidence() : gather_evidence(options.arguments, context);
  Names families;
  for (const Measurement& measurement : evidence.measurements) {
    if (std::ranges::find(families, measurement.family) == families.end()) families.emplace_back(measurement.family);
  }
  for (const auto& [flag, names] :
       {std::pair{"--family", &options.families}, {"--without-family", &options.without_families}}) {
    for (const std::string& name : *names) {
      if (std::ranges::find(families, name) == families.end()) {
        refuse(flag, name, "no measurement is of this family", suggest_name(name, families));
      }
    }
  }
  std::erase_if(evidence.measurements, [&](const Measurement& measurement) {
    const auto among = [&](const std::vector<std::string>& names) {
      return std::ranges::find(names, measurement.family) != names.end();
    };
    return among(options.without_families) || (!options.families.empty() && !among(options.families));
  });
  if (evidence.measurements.empty()) {
    refuse("--without-family", "", "no measurement is left", "leave out fewer families");
  }
  for (Measurement& measurement : evidence.measurements) {
    auto* scenario = std::get_if<Scenario>(&measurement.run);
    if (scenario != nullptr && !options.seed.empty()) scenario->seed = seed_of(options);
  }
  return evidence;
}

// The shipped profile has seen the built-in measurements, so a fit to them starts from the priors.
bool starts_from_priors(const Options& options, bool fits) {
  return options.from_priors || (fits && options.arguments.empty());
}

Profile starting_profile(const Options& options, bool fits) {
  const Profile base = starts_from_priors(options, fits) ? Profile{} : *shipped_profile();
  return options.profile.empty() ? base : lay_over(base, load_profile(options.profile));
}

}  // namespace

Answer perform_inspect(const Options& options) {
  const Inspection inspection = inspect(options.arguments[0]);
  Answer answer;
  if (options.json) answer.json = json_text(inspection_json(inspection));
  if (options.wants_document()) answer.document = inspect_view(inspection);
  return answer;
}

Answer perform_validate(const Options& options) {
  std::optional<Folds> folds;
  if (options.cross_validate == "records") folds = Folds::records;
  if (options.cross_validate == "families") folds = Folds::families;
  if (options.cross_validate == "sizes") folds = Folds::sizes;
  const Validation validation =
      validate(chosen_evidence(options, load_context(options)), starting_profile(options, folds.has_value()), folds,
               threads_of(options), options.every_rank);
  return {validation_view(validation), json_text(validation_json(validation))};
}

Answer perform_calibrate(const Options& options) {
  if (options.output.empty() || options.output == "-") {
    refuse("--output", options.output, "the profile needs a file", "give -o profile.json");
  }
  if (options.arguments.empty() && !options.from_priors) {
    refuse("FILE", "", "there is nothing to fit to",
           "name the kit's output, logs or records; or add --from-priors to refit the built-in measurements");
  }
  const std::optional<Scenario> context = load_context(options);
  Calibration calibration =
      calibrate(chosen_evidence(options, context), {starting_profile(options, true), !options.from_priors,
                                                    context ? &context->cluster : nullptr, threads_of(options)});
  if (!options.profile.empty()) calibration.profile = lay_over(load_profile(options.profile), calibration.profile);
  write_atomically(options.output, profile_text(calibration));
  return {calibration_view(calibration, options.output), json_text(calibration_json(calibration))};
}

}  // namespace rackcast
