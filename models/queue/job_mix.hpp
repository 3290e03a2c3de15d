#pragma once

#include "models/queue/queue.hpp"

namespace rackcast {

enum class DurationLaw { lognormal, exponential, fixed };

// Jobs to draw, for those who have no history. They arrive at random, at a steady rate.
struct JobMix {
  struct Size {
    int gpus = 1;
    double share = 1;  // of the jobs
    Seconds duration;  // the mean, before `longest` cuts any short
  };
  std::vector<Size> sizes;
  DurationLaw durations = DurationLaw::lognormal;
  double spread = 1.5;  // the standard deviation of a duration's logarithm
  std::optional<Seconds> longest;
  std::optional<int> largest;  // sizes above it are not drawn
  double limit_factor = 2;     // the mean of a limit over its duration, which is drawn evenly from 1 up
  int count = 20'000;
  std::optional<double> per_day;
  double load = 0.7;  // without `per_day`: the share of the cluster's GPUs that the durations would fill
};

// Some size must have a share and be within `largest`. One seed gives the same jobs at any rate.
std::vector<QueuedJob> draw_jobs(const JobMix& mix, int cluster_gpus, std::uint64_t seed);

}  // namespace rackcast
