#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibrate/fit/calibration.hpp"
#include "calibrate/readers/inspect.hpp"
#include "library/commands/starter.hpp"
#include "scenarios/study/compare.hpp"

namespace rackcast::command {

// The measurements that `calibrate` and `validate` take.
struct EvidenceChoice {
  std::vector<std::string> paths;  // none: the built-in ones
  std::string scenario;            // what ran, and where, for files that cannot tell
  std::vector<std::string> families, without_families;
  bool from_priors = false;
  // What the files leave unsaid of the run, and with a size what `calibrate` is to predict. Its `from` is not used.
  StarterChoices described{};
};

struct Calibrated {
  Calibration calibration;
  std::string name;                      // of the prediction
  std::optional<Comparison> prediction;  // under the fitted profile, where a size was asked for
};

Inspection inspect(const std::string& path, const Context& context);
// Writes the profile to `output`.
Calibrated calibrate(const EvidenceChoice& choice, const std::string& output, const Context& context);
// `cross_validate` is "records", "families", "sizes" or empty.
Validation validate(const EvidenceChoice& choice, const std::string& cross_validate, const Context& context);

// What --json prints.
std::string json_of(const Inspection& inspection);
std::string json_of(const Calibrated& calibrated);
std::string json_of(const Validation& validation);

}  // namespace rackcast::command
