#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scenarios/schema/scenario_file.hpp"

namespace rackcast {

struct DesignCandidate {
  std::size_t variant = 0;
  std::vector<Setting> settings;
  std::string name;
  // Of the built-in range alone.
  std::vector<std::string> cleared{};  // the file's keys that describe its own cluster
  std::string server{};                // the same for those that differ only in size and network
  bool follows = false;                // whether its server is tried on a network that is at least as good
};

// The file's variants at every point of its sweep. Without a sweep: the usual servers and networks, each at the few
// sizes that the limits point to; finding those takes time, and `checkpoint` may throw to end it.
std::vector<DesignCandidate> design_candidates(const ScenarioFile& file, const std::function<void()>& checkpoint = {});

// What `design.power` limits.
Watts power_with_cooling(const Bill& bill, const Scenario& scenario);

Scenario read_candidate(const ScenarioFile& file, const DesignCandidate& candidate);

}  // namespace rackcast
