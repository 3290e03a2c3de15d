#include "scenarios/study/pricing/copies.hpp"

#include <algorithm>

#include "sim/arithmetic.hpp"

namespace rackcast {

int copies_that_fit(const Result& result) {
  const PoolUse& use = result.summary.use;
  if (use.gpus <= 0 || !result.summary.other_pools.empty()) return 1;
  const Cluster& cluster = result.scenario.cluster;
  const int node_gpus = cluster.node.gpus;
  if (use.gpus <= node_gpus) return cluster.nodes * (node_gpus / use.gpus);
  const int nodes = static_cast<int>(divide_up(use.gpus, node_gpus));
  const int in_domain = cluster.node.local_gpus() / node_gpus;
  if (nodes > in_domain) return std::max(1, cluster.nodes / nodes);
  return std::max(1, cluster.nodes / in_domain * (in_domain / nodes) + cluster.nodes % in_domain / nodes);
}

}  // namespace rackcast
