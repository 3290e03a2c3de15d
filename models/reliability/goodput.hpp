#pragma once

#include <cstdint>
#include <optional>

#include "sim/quantity.hpp"

namespace rackcast {

// A job that works for `interval`, saves, and after each failure restarts from its last complete checkpoint.
struct FailureProcess {
  Seconds mtbf;  // of the whole job
  Seconds restart;
  Seconds checkpoint;      // that blocks the job
  Seconds checkpoint_lag;  // from then until it is safe on storage
  Seconds interval;
  std::optional<int> spare_nodes;  // none: a replacement is always at hand
  Seconds repair;
  double node_loss_share = 1;  // of failures that send a node to repair
};

// The interval with the highest goodput, and no shorter than `shortest` or the lag.
Seconds best_interval(const FailureProcess& process, Seconds shortest);

// Shares of wall time in the long run; they sum to 1.
struct WallTimeShares {
  double useful = 1, checkpoints = 0, lost_work = 0, restarts = 0, waiting_for_repair = 0;
  double degraded = 0;  // lost by running slower while cables are down
};

struct FailureOutcome {
  WallTimeShares shares;
  Seconds median_run, p90_run;  // where a run's length was given
};

// A job that makes no progress is given this goodput, so that its figures stay finite.
constexpr double least_goodput = 1e-6;

// Draws a bounded number of failures. `work` is the run's healthy length, or zero.
FailureOutcome simulate_failures(const FailureProcess& process, Seconds work, std::uint64_t seed);

// A job with nothing to save, such as serving, loses only its restarts.
FailureOutcome outcome_without_state(const FailureProcess& process, Seconds work);

}  // namespace rackcast
