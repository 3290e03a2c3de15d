#pragma once

#include <span>

#include "models/reliability/job_reliability.hpp"
#include "topologies/fabrics/inventory.hpp"

namespace rackcast {

// Estimates, from the healthy job's `tiers`, what cables that wait for repair cost a job on `gpus` of the cluster. It
// simulates nothing. `exposed_share` is the share of the job's time in which it waits for communication.
Degradation estimate_degradation(const Cluster& cluster, int gpus, const Inventory& inventory,
                                 std::span<const TierLoad> tiers, double exposed_share);

}  // namespace rackcast
