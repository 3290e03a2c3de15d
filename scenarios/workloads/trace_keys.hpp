#pragma once

#include <string>

#include "models/trace/replay.hpp"
#include "scenarios/keys/keys.hpp"

namespace rackcast {

struct TraceWorkload {
  std::string chakra;  // the files' common prefix
  ReplaySettings replay;
  std::optional<double> steps;  // of the whole run
};

void declare_workload(Keys& keys, TraceWorkload& workload, const Cluster& cluster);

}  // namespace rackcast
