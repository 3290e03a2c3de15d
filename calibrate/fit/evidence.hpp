#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calibrate/fit/pairs.hpp"

namespace rackcast {

// The measurements in a set of files, with what their readers noticed.
struct Evidence {
  std::vector<Measurement> measurements;
  std::vector<std::string> warnings;
  std::vector<std::string> troubles;  // signs of an unhealthy cluster
  std::vector<NamedPair> pairs{};
};

// Reads records, the kit's output, logs and traces. `context` says what ran, and where, for files that cannot tell.
// Throws InputError for a file that holds nothing to compare with.
Evidence gather_evidence(const std::vector<std::string>& paths, const std::optional<Scenario>& context,
                         const SharedFiles& files = system_files());

// The measurements that ship with the program. Whole steps on one GPU are held out, as the check of the kernels' sum.
Evidence built_in_evidence();

}  // namespace rackcast
