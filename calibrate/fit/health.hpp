#pragma once

#include <string>
#include <vector>

#include "calibrate/fit/measurement.hpp"
#include "calibrate/readers/kit_output.hpp"

namespace rackcast {

// Signs of a sick cluster in the kit's output: a slow GPU, a lowered power limit, throttling, a sagging clock.
std::vector<std::string> gpu_troubles(const KitOutput& kit);

// Large collectives and products that ran far below what their hardware usually gives.
std::vector<std::string> slow_runs(const std::vector<Measurement>& measurements, const Predictions& usual);

// What the measurements say nothing about. `target` is the cluster that the profile is meant for, where known.
std::vector<std::string> not_measured(const std::vector<Measurement>& measurements, const Cluster* target);

}  // namespace rackcast
