#pragma once

#include <vector>

#include "models/serving/job.hpp"

namespace rackcast {

class Allocation;

// The first GPU of each replica; the rest of it follows in the job's order.
struct ReplicaPlaces {
  std::vector<int> prefill, decoding;
};

// The pool with the larger replicas comes first. No replica straddles two scale-up domains that would fit in one,
// unless the GPUs are too few for that.
ReplicaPlaces place_replicas(const ServingPlan& plan, const Allocation& allocation);

}  // namespace rackcast
