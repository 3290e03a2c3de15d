#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/profile.hpp"
#include "models/science/job.hpp"
#include "models/simulation_options.hpp"
#include "models/step_part.hpp"
#include "topologies/hardware/cluster.hpp"
#include "topologies/hardware/tiers.hpp"

namespace rackcast {

// A step is HPL's whole solve, one iteration of HPCG with what its rating charges besides, or one of a solver's own.
struct ScienceResult {
  ScienceLayout layout;
  Seconds step_time;         // under hashed routing, the median over several hashes
  Seconds fastest, slowest;  // over those hashes
  std::vector<StepPart> breakdown;
  std::vector<TierLoad> tiers;
  FlopRate peak;  // of the job's processors together, in the arithmetic that it uses
  double busy_share = 0;
  std::vector<std::string> warnings;

  FlopRate rate() const { return layout.work / step_time; }
};

// Throws InputError where the processor has no rate for the code's arithmetic.
ScienceResult simulate_science(const ScienceJob& job, const Cluster& cluster, const Profile& profile,
                               const SimulationOptions& options);

// All that a code feels of the links, under one hash.
struct LinkTimes {
  std::vector<Seconds> per_byte;  // of each of the code's routes
  Seconds local_hop, longest_hop;
  Seconds site_hop;  // what the link between two sites adds, where the job spans them
  bool switches_reduce = false;
};

// The two halves of a simulation alone on rates. Routing is the slow one, and no parameter of science moves it, so a
// fit does it once.
std::vector<LinkTimes> route_science(const ScienceJob& job, const Cluster& cluster, const Profile& profile,
                                     std::uint64_t seed);
ScienceResult time_science(const ScienceJob& job, const Cluster& cluster, const Profile& profile, std::uint64_t seed,
                           const std::vector<LinkTimes>& by_hash);

}  // namespace rackcast
