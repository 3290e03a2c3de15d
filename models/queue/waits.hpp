#pragma once

#include "models/queue/queue.hpp"

namespace rackcast {

struct WaitFigures {
  std::int64_t jobs = 0;
  Seconds mean, p50, p99, longest;
};

WaitFigures wait_figures(std::vector<double> seconds);

// Jobs of 1, 2, 3 to 4, 5 to 8 GPUs and so on.
struct SizeClass {
  int least_gpus = 1, most_gpus = 1;
  WaitFigures wait;
  Seconds mean_run;  // from the first start to the last end
};

// Of the jobs that ran.
struct QueueWaits {
  WaitFigures all;
  std::vector<SizeClass> by_size;  // without the empty classes
  Seconds mean_run;
};

QueueWaits waits_of(std::span<const QueuedJob> jobs, const QueueSchedule& run);

// Where waits grow without end.
struct Runaway {
  double utilization = 0;        // that the cluster reaches when jobs always wait
  double work_gpus = 0;          // and the work that it then does, as in `Throughput`
  std::optional<double> demand;  // as a multiple of the jobs' own rate of submission, where they have one
};

// Submits the first jobs all at once, and sees how fast they are done while many wait. None where nearly all start
// at once.
std::optional<Runaway> find_runaway(std::span<const QueuedJob> jobs, const QueueSchedule& run, const QueueSetup& setup);

struct DemandPoint {
  double demand = 1;
  WaitFigures wait;
};

// The waits of the first jobs at several rates of submission, up to a little beyond `runaway_demand`.
std::vector<DemandPoint> load_curve(std::span<const QueuedJob> jobs, const QueueSetup& setup, double runaway_demand);

}  // namespace rackcast
