#pragma once

#include <string>

namespace rackcast::kit {

/// From now on, SIGINT, SIGTERM and SIGHUP end the process at once, even inside a collective, with the status that a
/// shell would give. They first say that `output` holds the results so far, and remove any draft of it.
void exit_on_interruption(const std::string& output);

/// Ends the process with `message` and status 1, from any thread, without waiting for the GPU or leaving a draft.
[[noreturn]] void exit_with_failure(const std::string& message);

}  // namespace rackcast::kit
