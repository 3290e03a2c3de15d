#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/cost/bill.hpp"
#include "models/economics.hpp"
#include "models/reliability/failure_rates.hpp"
#include "models/reliability/goodput.hpp"

namespace rackcast {

// What a healthy job delivers.
struct JobOutput {
  double per_second = 0;        // 0 for a job that counts nothing: it gets only a price by the hour
  std::string unit = "tokens";  // or "items": names the key usd_per_million_UNIT
  std::optional<Seconds> healthy_run_time;
  // Training's state. A job without one loses only its restart time to a failure.
  std::optional<Bytes> checkpoint_size;
  Seconds step_time;
  int replicas = 1;  // independent copies, of which a failure stops one
};

// What cables between switches cost a job while they wait for repair.
struct Degradation {
  double links_down = 0;  // on average, in the job's part of the fabric
  double slowdown = 0;    // of its steps, averaged over all of the time: 0.01 is 1% longer
};

struct ReliabilityResult {
  std::vector<FailureCause> causes;
  FailureProcess process;  // of one replica, with the interval chosen
  FailureOutcome outcome;
  bool checkpoints = false;
  Degradation degradation;

  double failures_per_day() const;
};

// Adds the nodes that `gpus` of the cluster take, and their share of its fabric.
void expose_parts(ExposedParts& parts, const Cluster& cluster, int gpus, const Bill& bill);

// The job keeps its state on `gpus` of `cluster`.
ReliabilityResult assess_reliability(std::vector<FailureCause> causes, const Cluster& cluster, int gpus,
                                     const JobOutput& output, const Economics& economics, std::uint64_t seed,
                                     const Degradation& degradation = {});

}  // namespace rackcast
