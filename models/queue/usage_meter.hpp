#pragma once

#include "models/queue/queue.hpp"

namespace rackcast {

// The cluster between two events, in GPUs.
struct UsageLevels {
  struct Pool {
    double busy = 0, in_kernels = 0;
  };
  std::vector<Pool> pools;
  double stranded = 0, down = 0;
  double working = 0;  // GPU-seconds of the jobs' own durations that are done each second
  double waiting_jobs = 0;
};

// Adds the levels up over time, in memory that does not grow with the run.
class UsageMeter {
 public:
  // The pools must outlive it.
  UsageMeter(std::span<const NodePool> pools, double start);

  // The levels have held since the last call.
  void advance(double now, const UsageLevels& levels);
  void lose_work(double gpu_seconds) { work_ -= gpu_seconds; }
  // So far; none before any time has passed.
  std::optional<Throughput> throughput() const;
  QueueUsage usage() const;

 private:
  struct Bin {
    double busy = 0, waiting_jobs = 0, watts = 0;
  };
  void add_to_bins(double until, const Bin& level);

  std::span<const NodePool> pools_;
  double gpus_ = 0, start_, elapsed_ = 0, work_ = 0, peak_watts_ = 0;
  GpuShares seconds_;
  std::vector<UsageLevels::Pool> pool_seconds_;
  std::vector<Bin> bins_;
  double bin_width_ = 1.0 / 64;
};

}  // namespace rackcast
