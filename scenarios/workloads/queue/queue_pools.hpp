#pragma once

#include "models/queue/queue.hpp"
#include "scenarios/schema/scenario.hpp"
#include "topologies/fabrics/hardware.hpp"

namespace rackcast {

// The groups that the queue serves: those of `workload.group`, or all. Each is one of its pools.
std::vector<ClusterGroup> queue_groups(const Scenario& scenario);

// The hardware's number for the first node of a group.
int first_node_of(const Scenario& scenario, const ClusterGroup& group);

struct QueuePools {
  std::vector<NodePool> pools;
  Watts idle_power;  // of the whole cluster
};

QueuePools queue_pools(const Scenario& scenario, const Hardware& hardware, bool failures);

FailureHandling failure_handling(const ReliabilitySettings& settings);

}  // namespace rackcast
