#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/simulation_options.hpp"
#include "sim/surroundings.hpp"
#include "topologies/hardware/cluster.hpp"
#include "topologies/hardware/tiers.hpp"

namespace rackcast {

class Allocation;
struct Demand;

struct BareFlow {
  int from = 0, to = 0;  // NICs, numbered through the job's nodes
  Bytes size;
  std::string via;  // a switch of a drawn topology; empty leaves the path to routing
};

// RDMA writes that all start together, with no NCCL or host costs.
struct FlowsJob {
  std::vector<BareFlow> flows;
  std::optional<Bytes> window;  // of each flow
};

struct FlowFinish {
  Seconds time;       // when its last byte has arrived
  Seconds fair_time;  // the same with no queues, and max-min shares of the links
};

struct FlowsResult {
  Seconds finish;            // of the last flow; under hashed routing, the median over several hashes
  Seconds fastest, slowest;  // over those hashes
  std::vector<FlowFinish> flows;
  std::vector<TierLoad> tiers;
  std::vector<std::string> warnings;
};

// One for each flow, whose bytes a flow are its size. Throws InputError where a flow has no path.
std::vector<Demand> flow_demands(const FlowsJob& job, const Allocation& allocation, std::uint64_t hash_seed);

// On queues, unless `options` ask for rates.
FlowsResult simulate_flows(const FlowsJob& job, const Cluster& cluster, const SimulationOptions& options);
FlowsResult simulate_flows(const FlowsJob& job, const Allocation& allocation, const SimulationOptions& options,
                           const Surroundings& surroundings = {});

}  // namespace rackcast
