#pragma once

#include <optional>
#include <string>

#include "library/commands/starter/draft.hpp"

namespace rackcast::command {

// How a job keeps its plan on another number of GPUs: only the count of replicas changes.

// The GPUs of a job under the draft's plan are a multiple of this.
int gpus_of_a_replica(const Draft& draft);

// Raises the draft's batch to the least that its plan can run on `gpus`, and says so where that changes it.
std::optional<std::string> fit_batch(Draft& draft, int gpus);

}  // namespace rackcast::command
