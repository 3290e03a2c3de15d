#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "scenarios/schema/scenario_file.hpp"
#include "tests/reading.hpp"

namespace rackcast::timed {

// An all-reduce of 1 GiB on two nodes of eight H100, changed as by --set.
inline Scenario collective_with(const std::vector<std::string>& sets) {
  return ScenarioFile::parse(R"({"workload": {"kind": "collective", "sizes": ["1 GiB"]},
                                 "cluster": {"nodes": 2, "node": {"gpu": "h100-sxm"}}})",
                             "test.json", {sets})
      .base();
}

// With the shipped parameters.
inline CollectiveResult run_collective(const Scenario& scenario) {
  return simulate_collective(std::get<CollectiveJob>(scenario.workload), scenario.cluster, *profile_of(scenario),
                             {scenario.seed});
}

inline double seconds_with(const std::vector<std::string>& sets) {
  return run_collective(collective_with(sets)).points.front().time.value;
}

}  // namespace rackcast::timed
