#pragma once

#include <string>
#include <vector>

#include "models/profile.hpp"
#include "models/training/plan.hpp"

namespace rackcast {

// The 90% interval of a predicted step time, as factors on it.
struct Uncertainty {
  double low_factor = 1;
  double high_factor = 1;
  std::vector<std::string> warnings;  // the ways in which the scenario is far from anything measured
};

// What kind of run this is; `log_error` is left at zero.
LeftOutError describe_run(const TrainingJob& job, const Plan& plan, const Cluster& cluster);

// `novelties` are further ways in which the run is unlike all that were measured, each completing "no scored run ...".
Uncertainty uncertainty_of(const LeftOutError& run, const std::vector<LeftOutError>& errors,
                           std::vector<std::string> novelties = {});
Uncertainty uncertainty_of(const TrainingJob& job, const Plan& plan, const Cluster& cluster, const Profile& profile);

struct PlannedRun {
  const TrainingJob& job;
  const Plan& plan;
  const Cluster& cluster;
};

// The relative gap in step time below which two variants are too close to call. Errors that both share cancel.
double unshared_error(const PlannedRun& one, const PlannedRun& other, const Profile& profile);

}  // namespace rackcast
