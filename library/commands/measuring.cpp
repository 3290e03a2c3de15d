#include "library/commands/measuring.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "library/commands/scenario_input.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/schema/profile_file.hpp"
#include "scenarios/study/result_json.hpp"

namespace rackcast::command {
namespace {

std::optional<Scenario> what_ran(const EvidenceChoice& choice, const Context& context) {
  if (choice.scenario.empty()) {
    if (!context.load.sets.empty()) {
      refuse("--set", context.load.sets.front(), "there is no scenario to change", "add --scenario FILE");
    }
    return {};
  }
  return open_scenario(choice.scenario,
                       {.load = {.sets = context.load.sets, .files = context.load.files}, .notice = context.notice})
      .base();
}

Evidence chosen_evidence(const EvidenceChoice& choice, const std::optional<Scenario>& ran, const Context& context) {
  Evidence evidence =
      choice.paths.empty() ? built_in_evidence() : gather_evidence(choice.paths, ran, context.load.files);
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

Calibration calibrate(const EvidenceChoice& choice, const std::string& output, const Context& context) {
  if (output.empty() || output == "-") refuse("--output", output, "the profile needs a file", "give -o profile.json");
  if (choice.paths.empty() && !choice.from_priors) {
    refuse("FILE", "", "there is nothing to fit to",
           "name the kit's output, logs or records; or add --from-priors to refit the built-in measurements");
  }
  const std::optional<Scenario> ran = what_ran(choice, context);
  Calibration calibration = rackcast::calibrate(
      chosen_evidence(choice, ran, context),
      {starting_profile(choice, true, context), !choice.from_priors, ran ? &ran->cluster : nullptr, context.control});
  if (!context.load.profile.empty()) {
    calibration.profile = lay_over(load_profile(context.load.profile, context.files()), calibration.profile);
  }
  context.files().write(output, profile_text(calibration));
  return calibration;
}

Validation validate(const EvidenceChoice& choice, const std::string& cross_validate, const Context& context) {
  const std::optional<Folds> folds = folds_named(cross_validate);
  if (folds && context.network == NetworkChoice::queues) {
    refuse("--network", "queues", "a fit runs on rates", "leave it out, or leave out --cross-validate");
  }
  return rackcast::validate(chosen_evidence(choice, what_ran(choice, context), context),
                            starting_profile(choice, folds.has_value(), context), folds, context.control,
                            context.every_rank, context.network);
}

std::string json_of(const Inspection& inspection) { return json_text(inspection_json(inspection)); }
std::string json_of(const Calibration& calibration) { return json_text(calibration_json(calibration)); }
std::string json_of(const Validation& validation) { return json_text(validation_json(validation)); }

}  // namespace rackcast::command
