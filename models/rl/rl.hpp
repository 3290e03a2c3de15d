#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "models/rl/learner.hpp"
#include "models/rl/rollout.hpp"
#include "models/rl/weight_sync.hpp"
#include "sim/timeline.hpp"

namespace rackcast {

// In the order of a step. `reload` brings the trainer's state back to GPUs that the server had.
enum class RlPhase : std::uint8_t { rollout, rewards, reload, log_probs, update, weight_sync };
constexpr std::array<std::string_view, 6> rl_phase_names{"rollout",   "rewards", "reload",
                                                         "log_probs", "update",  "weight_sync"};

struct RlPhases {
  std::array<Seconds, rl_phase_names.size()> times{};

  Seconds& operator[](RlPhase phase) { return times.at(static_cast<std::size_t>(phase)); }
  Seconds operator[](RlPhase phase) const { return times.at(static_cast<std::size_t>(phase)); }
  Seconds total() const;
  Seconds rollout_side() const { return (*this)[RlPhase::rollout] + (*this)[RlPhase::rewards]; }
  Seconds trainer_side() const {
    return (*this)[RlPhase::reload] + (*this)[RlPhase::log_probs] + (*this)[RlPhase::update];
  }
};

// What was simulated for one arrangement of a job. None of it depends on the framework's parameters.
struct RlWork {
  RlJob job;  // with nothing left to search
  LearnerRun learner;
  RolloutRun rollout;
  WeightSync sync;
};

struct RlStep {
  RlPhases phases;                     // each one's time for a step, whether or not another hides it
  RlPhases critical;                   // those that the step waits for; the others are zero
  RlPhase binding = RlPhase::rollout;  // the longest of those

  Seconds time() const { return critical.total(); }
};

// Adds the framework's own costs, and lays the phases in a row or side by side.
RlStep time_rl_step(const RlWork& work, const Gpu& gpu, const Profile& profile);

struct RlResult {
  RlWork work;
  RlStep step;
  Seconds tail;           // of the rollout, what responses of one length would not take
  double busy_share = 0;  // of the step in which a mean GPU runs kernels
  std::vector<TierLoad> tiers;
  Timeline timeline;
  std::vector<std::string> warnings;

  bool fits() const { return work.learner.update.memory.fits && work.rollout.memory.fits; }
};

struct RlSearch {
  std::vector<RlResult> best;  // quickest first; never empty
  int splits = 0;              // of the GPUs, that were weighed
  int simulated = 0;           // whole arrangements
};

// The quickest arrangements that the job allows. A stated plan that exceeds memory is timed too, with a warning.
// Throws InputError where there is none.
RlSearch search_rl(const RlJob& job, const Cluster& cluster, const Profile& profile, const SimulationOptions& options,
                   int keep = 1);
RlResult simulate_rl(const RlJob& job, const Cluster& cluster, const Profile& profile,
                     const SimulationOptions& options);

// For people: "8 GPUs shared: rollout 8 x tensor 1; trainer data 8, ZeRO 1".
std::string describe_arrangement(const RlWork& work);
std::string describe_plan(const RolloutPlan& plan);

}  // namespace rackcast
