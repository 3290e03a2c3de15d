#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/schema/scenario.hpp"
#include "sim/queues/pauses.hpp"

namespace rackcast {

constexpr int result_version = 1;

// What a job's neighbours cost it.
struct Sharing {
  struct Neighbour {
    std::string name, kind, model, plan, work;  // the last two as in its Summary
    int gpus = 0, nodes = 0;
    Seconds time;     // of one `work`, with the fabric to itself
    double load = 0;  // of its busiest link between switches, over that time
  };
  std::vector<Neighbour> neighbours;
  Seconds alone;                      // the summary's time without them, on the same nodes and under the same plan
  std::optional<TierLoad> contested;  // none where they use no link of the job's
};

// What the link between two sites costs a job that crosses it: the summary's time on the same nodes and under the same
// plan, were the link better.
struct SiteCrossing {
  Seconds without_latency;
  Seconds without_limits;  // with no latency, and any rate
};

struct Result {
  Scenario scenario;  // resolved: it carries the plan that was found
  Outcome outcome;
  Summary summary;
  EconomicsResult economics;
  std::vector<std::string> warnings;  // the workload's and the economics', each once
  std::optional<Pauses> pauses;       // of a run on queues
  std::optional<Sharing> sharing;
  std::optional<SiteCrossing> crossing;

  const std::string& name() const { return scenario.name; }
};

// How long the result takes for one of its `summary.amount`, failures included where the job has an output to lose.
Seconds time_for_work(const Result& result);
// For how long the cluster is paid to do it: less, where it does many such at once.
Seconds paid_time_for_work(const Result& result);
// What that work costs.
double usd_for_work(const Result& result);

}  // namespace rackcast
