#pragma once

#include "models/training/step/step_model.hpp"

namespace rackcast::training {

// No simulation of the step is quicker than the link between two sites allows. Zero in one site.
Seconds least_time_between_sites(const StepModel& step);

}  // namespace rackcast::training
