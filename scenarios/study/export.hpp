#pragma once

#include <string>

#include "scenarios/schema/scenario.hpp"

namespace rackcast {

struct ExportedTrace {
  TraceSummary summary;
  Bytes size;         // of the files
  Seconds step_time;  // of the scenario
  std::string plan;
  std::vector<std::string> warnings;
};

// Writes one step as PREFIX.RANK.et and PREFIX.groups.json, among the scenario's files. Throws InputError for a
// workload that does not export, and for a step with more nodes than a trace may have.
ExportedTrace export_trace(const Scenario& scenario, const std::string& prefix, const EvaluateOptions& options = {});

}  // namespace rackcast
