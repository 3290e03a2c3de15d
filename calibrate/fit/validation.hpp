#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibrate/fit/pair_fit.hpp"

namespace rackcast {

// The errors, |predicted / measured - 1|, of one kind of figure over a set of runs.
struct Score {
  std::string name;    // "step_time", "step_time_experts", "collective_large", ...
  std::string title;   // for people
  std::string family;  // empty over all families
  bool scored = true;  // false for grade C
  int count = 0;
  double median = 0, p90 = 0;
  double bias = 0;  // the median of predicted / measured - 1
};

struct Coverage {
  int runs = 0;
  double covered = 0;
  double median_half_width = 0;
};

struct Validation {
  std::vector<Measurement> measurements;
  Predictions predictions;
  std::string method;  // "profile", "records", "families" or "sizes"
  std::vector<Score> overall, by_family;
  std::optional<Coverage> coverage;  // of the step time's 90% interval
  std::vector<std::string> warnings;
  PairReport pairs{};
};

// Between the two nearest values, as spreadsheets take it.
double quantile_of(std::vector<double> values, double share);

// Over all families, or over each by itself.
std::vector<Score> score(const std::vector<Measurement>& measurements, const Predictions& predictions, bool by_family);

// The scored runs' errors in step time or throughput, with their families.
struct FamilyError {
  std::string family;
  LeftOutError error;
};
std::vector<FamilyError> step_errors(const std::vector<Measurement>& measurements, const Predictions& predictions);

// How often each training run lies in the interval that `known` gives it; without `known`, in the interval from the
// other families' errors.
std::optional<Coverage> interval_coverage(std::vector<FamilyError> runs, const std::vector<LeftOutError>* known);

Json scores_json(const std::vector<Score>& scores);
Json validation_json(const Validation& validation);

}  // namespace rackcast
