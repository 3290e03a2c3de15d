#pragma once

#include <string>
#include <vector>

#include "models/reliability/reliability_settings.hpp"

namespace rackcast {

// The parts whose failure stops a job.
struct ExposedParts {
  double nodes = 0, gpus = 0, nics = 0, transceivers = 0, switches = 0;
};

struct FailureCause {
  std::string name;  // node, gpu, host, nic, transceiver, switch, software or preemption
  double per_day = 0;
  bool loses_node = false;
};

// Causes that cannot occur are left out. `preemption_mtbf` is a spot node's, or zero.
std::vector<FailureCause> failure_causes(const ExposedParts& parts, const ReliabilitySettings& settings,
                                         Seconds preemption_mtbf);

}  // namespace rackcast
