#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibrate/fit/calibration.hpp"
#include "calibrate/readers/inspect.hpp"
#include "library/commands/context.hpp"

namespace rackcast::command {

// The measurements that `calibrate` and `validate` take.
struct EvidenceChoice {
  std::vector<std::string> paths;  // none: the built-in ones
  std::string scenario;            // what ran, and where, for files that cannot tell
  std::vector<std::string> families, without_families;
  bool from_priors = false;
};

Inspection inspect(const std::string& path, const Context& context);
// Writes the profile to `output`.
Calibration calibrate(const EvidenceChoice& choice, const std::string& output, const Context& context);
// `cross_validate` is "records", "families", "sizes" or empty.
Validation validate(const EvidenceChoice& choice, const std::string& cross_validate, const Context& context);

// What --json prints.
std::string json_of(const Inspection& inspection);
std::string json_of(const Calibration& calibration);
std::string json_of(const Validation& validation);

}  // namespace rackcast::command
