#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/dataflow/route.hpp"
#include "models/simulation_options.hpp"

namespace rackcast {

struct DataflowResult {
  struct Step {
    std::string stage;
    StepKind kind = StepKind::compute;
    std::string resource;             // "the GPUs of cluster"
    std::string limit;                // of a compute step: the largest part of its time
    double capacity_items_per_s = 0;  // with the resource to itself
    double utilization = 0;           // of the servers that it may hold
    double mean_batch = 0;
    Seconds waiting, service;  // of a mean item; zero when overloaded
  };
  struct Resource {
    std::string name;
    double utilization = 0;
  };

  double items_per_s = 0;
  double capacity_items_per_s = 0;  // in full batches
  std::optional<double> offered_items_per_s;
  bool overloaded = false;
  std::optional<ItemLatency> latency;  // none when overloaded: it grows without end
  std::vector<Step> steps;
  std::size_t binding = 0;  // the step that takes most of the resource that sets the capacity
  std::vector<Resource> resources;
  std::map<std::string, double, std::less<>> busy_shares;  // of each pool's own processors
  bool fits = true;                                        // parameters and state, in memory
  std::vector<std::string> warnings;
};

// `cluster` is the default pool; every pool has `storage` of its own.
DataflowResult simulate_dataflow(const DataflowJob& job, const Cluster& cluster, const Storage& storage,
                                 const Profile& profile, const SimulationOptions& options);
// The same, where the default pool is some nodes of a larger machine.
DataflowResult simulate_dataflow(const DataflowJob& job, const Allocation& allocation, const Storage& storage,
                                 const Profile& profile, const SimulationOptions& options);

}  // namespace rackcast
