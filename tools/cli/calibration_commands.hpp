#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/cli/answer.hpp"

namespace rackcast {

enum class CrossValidation { usual, records, families };  // `usual`: the flag was not given

// The flags of `validate` and `calibrate`. Strings are empty where the flag was not given.
struct CalibrationOptions {
  std::vector<std::string> files;  // "-" is standard input; none means the built-in measurements
  std::string scenario;            // --scenario FILE: what ran, and where
  std::vector<std::string> sets;   // --set KEY=VALUE, for that scenario
  std::string profile;             // --profile FILE
  std::string output;              // -o, --output PROFILE: required by `calibrate`, which writes it itself
  CrossValidation cross_validate = CrossValidation::usual;
  std::vector<std::string> families;          // --family NAME: only these
  std::vector<std::string> without_families;  // --without-family NAME
  bool from_priors = false;                   // --from-priors
  std::uint64_t seed = 1;
  int threads = 0;  // 0: every core
  bool every_rank = false;
};

// Each fills in the Answer's `document` and `json`.
Answer run_validate(const CalibrationOptions& options);
Answer run_calibrate(const CalibrationOptions& options);

}  // namespace rackcast
