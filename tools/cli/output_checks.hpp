#pragma once

#include "tools/cli/command.hpp"

namespace rackcast {

// Refuses, before any work is done, flags that contradict each other and files that could not or should not be written.
void check_outputs(const Command& command, const Options& options);

}  // namespace rackcast
