#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/profile.hpp"
#include "models/simulation_options.hpp"
#include "models/step_part.hpp"
#include "models/trace/trace.hpp"
#include "sim/surroundings.hpp"
#include "sim/timeline.hpp"
#include "topologies/hardware/cluster.hpp"
#include "topologies/hardware/tiers.hpp"

namespace rackcast {

class Allocation;

struct ReplaySettings {
  int gpus = 0;        // 0: a rank for each file; a lone file that communicates stands for every GPU
  TraceGroups groups;  // over those of the files
  // Compute keeps its recorded time, unless it is rescaled from this GPU to the cluster's.
  std::optional<Gpu> recorded_on;
  double matrix_share = 0.7;  // of the recorded time, for nodes that give neither their work nor their bytes
  double compute_scale = 1;
};

struct ReplayResult {
  int ranks = 0;
  Seconds step_time;         // under hashed routing, the median over several hashes
  Seconds fastest, slowest;  // over those hashes
  // A mean rank's step: compute; each kind of communication that no compute hides; host; waiting. None is zero.
  std::vector<StepPart> breakdown;
  double busy_share = 0;  // of the step in which a mean GPU computes
  std::vector<TierLoad> tiers;
  Timeline timeline;  // empty unless asked for
  std::vector<std::string> warnings;
};

// Rank r runs on GPU r. Throws InputError where the trace cannot finish, or has more ranks than there are GPUs.
ReplayResult replay_trace(const Trace& trace, const ReplaySettings& settings, const Cluster& cluster,
                          const Profile& profile, const SimulationOptions& options);
ReplayResult replay_trace(const Trace& trace, const ReplaySettings& settings, const Allocation& allocation,
                          const Profile& profile, const SimulationOptions& options,
                          const Surroundings& surroundings = {});

}  // namespace rackcast
