#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/schema/scenario.hpp"
#include "sim/queues/pauses.hpp"

namespace rackcast {

constexpr int result_version = 1;

struct Result {
  Scenario scenario;  // resolved: it carries the plan that was found
  Outcome outcome;
  Summary summary;
  EconomicsResult economics;
  std::vector<std::string> warnings;  // the workload's and the economics', each once
  std::optional<Pauses> pauses;       // of a run on queues

  const std::string& name() const { return scenario.name; }
};

// How long the result takes for one of its `summary.amount`, failures included where the job has an output to lose.
Seconds time_for_work(const Result& result);
// What that work costs.
double usd_for_work(const Result& result);

}  // namespace rackcast
