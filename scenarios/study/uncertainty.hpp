#pragma once

#include <string>
#include <vector>

#include "models/profile.hpp"
#include "models/training/plan.hpp"

namespace rackcast {

// What each way of being unlike every measured run adds to an interval, in quadrature.
constexpr double novelty_error = 0.12;

// The 90% interval of a predicted step time, as factors on it.
struct Uncertainty {
  double low_factor = 1;
  double high_factor = 1;
  std::vector<std::string> warnings;  // the ways in which the scenario is far from anything measured
};

// What kind of run this is; `log_error` is left at zero.
LeftOutError describe_run(const TrainingJob& job, const Plan& plan, const Cluster& cluster);

// Whether a scored run of the workload, or anything that the user measured, was on such GPUs.
bool is_architecture_measured(std::string_view workload, std::string_view architecture,
                              const std::vector<LeftOutError>& errors);

// `novelties` are further ways in which the run is unlike all that were measured, each completing "no scored run ...".
Uncertainty uncertainty_of(const LeftOutError& run, const std::vector<LeftOutError>& errors,
                           std::vector<std::string> novelties = {});
Uncertainty uncertainty_of(const TrainingJob& job, const Plan& plan, const Cluster& cluster, const Profile& profile);

}  // namespace rackcast
