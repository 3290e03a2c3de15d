#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/options.hpp"

namespace rackcast::kit {

/// This process's place in the job, as its launcher tells it.
struct Launch {
  /// Empty where the process was started alone.
  std::string launcher;
  int rank = 0;
  int ranks = 1;
  /// Whether every rank is known to be on this machine.
  bool all_local = true;
  /// The same for all ranks of one job, and different between jobs where the launcher allows.
  std::string job;
  /// Where the launcher names rank 0's host.
  std::optional<Address> leader;
};

using Environment = std::function<const char*(const char* name)>;

/// Throws UsageError where the launcher's variables make no sense.
Launch detect_launch(const Environment& environment);

/// Makes this process rank 0 of `ranks`, and starts the others as copies of it, which end when it does.
Launch start_local_ranks(int ranks, char** argv);

/// Waits for the ranks that this process started.
void wait_for_local_ranks();

std::string host_name();

}  // namespace rackcast::kit
