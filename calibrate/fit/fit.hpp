#pragma once

#include <memory>
#include <string>
#include <vector>

#include "calibrate/fit/stage_fit.hpp"

namespace rackcast {

struct FittedParameter {
  const Parameter* parameter = nullptr;
  double before = 0, after = 0;
  Subject subject = Subject::kernel;  // of the measurements that set it
  bool from_scored = true;            // false where only grade C covers it

  bool on_bound() const;
};

enum class Folds { records, families, sizes };

// Fits kernels first, then collectives, training and serving, and last the runs of grade C. A parameter is set by the
// first of these that can identify it, so that a trainer's slowness cannot bend a GPU's measured rate.
class Fit {
 public:
  // `measurements` must outlive the fit. Parameters start from, and are drawn toward, their values in `start`.
  // Fitting advances `tally` by at most one for each measurement, and so does `cross_validate`.
  Fit(const std::vector<Measurement>& measurements, const Profile& start, Source source, int threads,
      WorkTally* tally = nullptr);

  // `start`'s values, with the fitted ones rounded to five digits.
  const Profile& profile() const { return profile_; }
  const std::vector<FittedParameter>& fitted() const { return fitted_; }

  // Each scored run as predicted by a fit that did not see its family, or its tenth of the records. The rest, and the
  // kernels, are predicted by the whole fit.
  Predictions cross_validate(Folds folds) const;

 private:
  struct Stage {
    std::vector<std::size_t> members;
    bool scored = true;
    std::unique_ptr<StageFit> fit;
  };

  // For each family of at least eight dense training runs: calibrates on the third with the fewest nodes, from a fit
  // that did not see the family, and predicts the rest. Every other run has no prediction.
  Predictions extrapolate() const;

  const std::vector<Measurement>& measurements_;
  int threads_;
  WorkTally* tally_;
  std::vector<Stage> stages_;
  Profile profile_;
  std::vector<FittedParameter> fitted_;
};

}  // namespace rackcast
