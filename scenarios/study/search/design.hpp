#pragma once

#include <string>
#include <vector>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/parallel.hpp"
#include "scenarios/study/result.hpp"

namespace rackcast {

struct DesignPoint {
  Result result;  // named for what sets its cluster apart
  std::vector<Setting> settings;
  double cost_usd = 0;  // what the budget limits: capital when owned; when rented, the run, or else a million tokens
  Seconds time;         // of the run; without `tokens`, of a step
  Watts power;          // rated
  Watts site_power;     // with cooling: what the power limit holds
  bool on_frontier = false;  // no other cluster is both cheaper and faster
};

struct Design {
  std::string name;
  DesignLimits limits;
  std::vector<DesignPoint> points;    // within the limits, best first; never empty
  std::vector<std::size_t> frontier;  // indices of points, cheapest first
  // The clusters considered, and why some are not among the points.
  std::size_t considered = 0, over_budget = 0, over_power = 0, too_slow = 0, invalid = 0;
  std::size_t outclassed = 0;  // not simulated: another is cheaper, and faster than it would be on the best network
  bool complete = true;        // false once cancelled
  std::string reason;          // why the first is the best, in sentences that call it "it"
  Bill parts;                  // of the first, with a pipeline's pools
};

// The best clusters among the file's variants and `sweep`, or without a sweep among a built-in range, each with its
// own best plan. Where none is within the limits, throws an InputError that says how near the nearest came.
Design design_cluster(const ScenarioFile& file, const EvaluateOptions& options = {}, const StudyControl& control = {});

}  // namespace rackcast
