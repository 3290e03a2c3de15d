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
};

// The file's variants at every point of its sweep. Without a sweep: the usual servers and networks, each at the few
// sizes that the limits point to; finding those takes time, and `checkpoint` may throw to end it.
std::vector<DesignCandidate> design_candidates(const ScenarioFile& file, const std::function<void()>& checkpoint = {});

Scenario read_candidate(const ScenarioFile& file, const DesignCandidate& candidate);

}  // namespace rackcast
