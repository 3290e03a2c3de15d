#include "library/commands/measuring.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "library/commands/starter/circumstances.hpp"
#include "library/commands/studies.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/schema/profile_file.hpp"
#include "scenarios/study/result_json.hpp"

namespace rackcast::command {
namespace {

Evidence chosen_evidence(const EvidenceChoice& choice, const Circumstances& circumstances, const Context& context) {
  Evidence evidence = choice.paths.empty()
                          ? built_in_evidence()
                          : gather_evidence(circumstances.timed_paths(), circumstances.ran(), circumstances.files());
  for (const std::string& warning : circumstances.warnings()) {
    if (std::ranges::count(evidence.warnings, warning) == 0) evidence.warnings.push_back(warning);
  }
  Names families;
  for (const Measurement& measurement : evidence.measurements) {
    if (std::ranges::find(families, measurement.family) == families.end()) families.emplace_back(measurement.family);
  }
  for (const auto& [flag, names] :
       {std::pair{"--family", &choice.families}, {"--without-family", &choice.without_families}}) {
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
    return among(choice.without_families) || (!choice.families.empty() && !among(choice.families));
  });
  if (evidence.measurements.empty()) {
    refuse("--without-family", "", "no measurement is left", "leave out fewer families");
  }
  for (Measurement& measurement : evidence.measurements) {
    auto* scenario = std::get_if<Scenario>(&measurement.run);
    if (scenario != nullptr && context.load.seed) scenario->seed = *context.load.seed;
  }
  return evidence;
}

// The shipped profile has seen the built-in measurements, so a fit to them starts from the priors.
bool starts_from_priors(const EvidenceChoice& choice, bool fits) {
  return choice.from_priors || (fits && choice.paths.empty());
}

Profile starting_profile(const EvidenceChoice& choice, bool fits, const Context& context) {
  const Profile base = starts_from_priors(choice, fits) ? Profile{} : *shipped_profile();
  return context.load.profile.empty() ? base : lay_over(base, load_profile(context.load.profile, context.files()));
}

void predict_calibrated(Calibrated& calibrated, const Circumstances& circumstances, Context context) {
  const ScenarioFile file = ScenarioFile::parse(circumstances.to_predict(), "the prediction",
                                                {.seed = context.load.seed, .files = circumstances.files()});
  std::vector<Scenario> scenarios = file.variants();
  const auto profile = std::make_shared<const Profile>(calibrated.calibration.profile);
  for (Scenario& scenario : scenarios) scenario.own_profile = profile;
  context.control.progress = nullptr;  // the fit has counted up to its total
  calibrated.name = file.name();
  calibrated.prediction = rackcast::compare(scenarios, context.evaluation(), context.control);
}

std::optional<Folds> folds_named(const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (name == "records") return Folds::records;
  if (name == "families") return Folds::families;
  if (name == "sizes") return Folds::sizes;
  refuse("--cross-validate", name, "this is not a value that the flag takes", "use records, families or sizes");
}

}  // namespace

Inspection inspect(const std::string& path, const Context& context) {
  return context.in_one_step([&] { return rackcast::inspect(path, context.files()); });
}

Calibrated calibrate(const EvidenceChoice& choice, const std::string& output, const Context& context) {
  if (output.empty() || output == "-") refuse("--output", output, "the profile needs a file", "give -o profile.json");
  if (choice.paths.empty() && !choice.from_priors) {
    refuse("FILE", "", "there is nothing to fit to",
           "name the kit's output, logs or records; or add --from-priors to refit the built-in measurements");
  }
  const Circumstances circumstances(choice, context);
  const std::optional<Scenario>& ran = circumstances.ran();
  Calibration calibration = rackcast::calibrate(
      chosen_evidence(choice, circumstances, context),
      {starting_profile(choice, true, context), !choice.from_priors, ran ? &ran->cluster : nullptr, context.control});
  if (!context.load.profile.empty()) {
    calibration.profile = lay_over(load_profile(context.load.profile, context.files()), calibration.profile);
  }
  Calibrated calibrated{std::move(calibration)};
  if (!circumstances.to_predict().empty()) predict_calibrated(calibrated, circumstances, context);
  context.files().write(output, profile_text(calibrated.calibration));
  return calibrated;
}

Validation validate(const EvidenceChoice& choice, const std::string& cross_validate, const Context& context) {
  const std::optional<Folds> folds = folds_named(cross_validate);
  if (choice.described.sizes_the_cluster()) refuse("--nodes", "", "validate predicts only what ran", "use calibrate");
  if (folds && context.network == NetworkChoice::queues) {
    refuse("--network", "queues", "a fit runs on rates", "leave it out, or leave out --cross-validate");
  }
  return rackcast::validate(chosen_evidence(choice, Circumstances(choice, context), context),
                            starting_profile(choice, folds.has_value(), context), folds, context.control,
                            context.every_rank, context.network);
}

std::string json_of(const Inspection& inspection) { return json_text(inspection_json(inspection)); }

std::string json_of(const Calibrated& calibrated) {
  Json json = calibration_json(calibrated.calibration);
  if (calibrated.prediction) json["prediction"] = Json::parse(json_of(*calibrated.prediction));
  return json_text(json);
}

std::string json_of(const Validation& validation) { return json_text(validation_json(validation)); }

}  // namespace rackcast::command
