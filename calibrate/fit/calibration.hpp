#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibrate/fit/evidence.hpp"
#include "calibrate/fit/fit.hpp"
#include "calibrate/fit/validation.hpp"

namespace rackcast {

struct Calibration {
  Profile profile;  // the fitted values and the left-out errors alone, to be laid over the shipped profile
  std::vector<FittedParameter> fitted;
  std::vector<Score> before, left_out;
  Validation after;
  std::vector<std::string> troubles;
  std::vector<std::string> not_measured;
  PairReport pairs{};  // left out; only of published runs
};

struct CalibrationPlan {
  Profile start;
  // The measurements are of the user's own cluster, so they narrow its intervals. Otherwise they are the published
  // ones, and errors are taken with each family left out.
  bool own_cluster = true;
  const Cluster* target = nullptr;
  StudyControl control{};
};

Calibration calibrate(Evidence evidence, const CalibrationPlan& plan);

// Predicted against measured: under `profile`, or with `folds` under fits that start from it.
Validation validate(Evidence evidence, const Profile& profile, std::optional<Folds> folds, const StudyControl& control,
                    bool every_rank = false, NetworkChoice network = NetworkChoice::usual);

// The profile file's text.
std::string profile_text(const Calibration& calibration);
Json calibration_json(const Calibration& calibration);

}  // namespace rackcast
