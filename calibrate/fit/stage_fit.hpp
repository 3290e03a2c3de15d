#pragma once

#include <map>
#include <vector>

#include "calibrate/fit/least_squares.hpp"
#include "calibrate/fit/measurement.hpp"

namespace rackcast {

// Published runs come from many clusters, and a parameter should follow only what they agree on. Runs from one cluster
// share its quirks, which are what its profile is for.
enum class Source { many_clusters, one_cluster };

// Fits, to measurements of one subject, those of the open parameters that they say more about than the priors do.
// Gauss-Newton on the logarithms, with slopes by finite differences.
class StageFit {
 public:
  StageFit(std::vector<const Measurement*> measurements, const std::vector<const Parameter*>& open,
           const Profile& start, int threads, Source source);

  const Profile& profile() const { return profile_; }
  const std::vector<const Parameter*>& fitted() const { return parameters_; }
  // The fit again without the measurements that `left_out` marks, in their order. It starts from the priors, and
  // reuses only the slopes and the other runs' simulations.
  Profile without(const std::vector<bool>& left_out) const;

 private:
  // Where a measurement was last simulated, and its errors there.
  struct Simulated {
    std::vector<double> logarithms, errors;
  };

  Profile profile_at(const std::vector<double>& logarithms) const;
  // Sets the rows' errors and the unknowns' places; rows of no weight are not predicted.
  void move_to(RobustProblem& problem, const std::vector<double>& logarithms) const;
  // The same, but a run that cannot have moved by `tolerance` of its noise since it was `last` simulated follows its
  // slopes from there.
  void follow(RobustProblem& problem, const std::vector<double>& logarithms, std::vector<Simulated>& last,
              double tolerance) const;
  // The most that the move can change a figure of the run, in units of its noise; infinite unless it is training.
  double drift(std::size_t measurement, const std::vector<double>& from, const std::vector<double>& to) const;
  void measure_slopes();
  void scan_nic_shares();
  void keep_identified();

  std::vector<const Measurement*> measurements_;
  std::vector<std::size_t> first_row_;  // by measurement, and one more
  std::vector<const Parameter*> parameters_;
  Profile start_;
  int threads_;
  RobustProblem problem_;
  // By measurement. The first is the steepest slope that each unknown ever had on it, over the figure's noise.
  std::vector<std::map<int, double>> steepest_;
  std::vector<std::vector<double>> sloped_at_;
  std::vector<Simulated> simulated_;
  Profile profile_;
};

}  // namespace rackcast
