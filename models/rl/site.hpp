#pragma once

#include <memory>

#include "models/profile.hpp"
#include "models/rl/job.hpp"
#include "models/simulation_options.hpp"
#include "topologies/allocation/allocation.hpp"

namespace rackcast {

// A job on its nodes: what every phase, and every candidate of a search, shares.
struct RlSite {
  const RlJob& job;
  std::shared_ptr<const Allocation> nodes;
  const Profile& profile;
  SimulationOptions options;

  const Cluster& cluster() const { return nodes->cluster(); }
};

}  // namespace rackcast
