#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "sim/quantity.hpp"

// A batch scheduler's months: its events are submissions, ends, failures and repairs, and never a job's steps.

namespace rackcast {

constexpr double endless = std::numeric_limits<double>::infinity();
// Of a job's time, that in which its GPUs run kernels, where nothing tells.
constexpr double usual_busy_share = 0.9;

struct QueuedJob {
  Seconds submit;
  Seconds duration;  // on the hardware that it was recorded on
  Seconds limit;     // it is stopped there
  int gpus = 1;
  int work = -1;              // for `PaceOf`; -1 runs for its duration anywhere
  int pool = -1;              // -1: any
  bool limit_scales = false;  // with its speed, as a user who knew the hardware would set it
};

// Nodes of one kind. A job runs within one pool.
struct NodePool {
  int node_gpus = 8;
  std::vector<int> blocks;  // the nodes of each NVLink domain or switch, which a job would rather not leave
  Watts busy_gpu_power;     // beyond an idle one's
  double node_failures_per_s = 0;
  double node_loss_share = 1;  // of those, after which the node needs repair

  int nodes() const;
  int gpus() const { return nodes() * node_gpus; }
  int nodes_for(int count) const { return (count + node_gpus - 1) / node_gpus; }
  int fewest_blocks(int count) const;  // that hold that many GPUs
};

// All that a job's speed depends on.
struct PlacementShape {
  int pool = 0, gpus = 1;
  int blocks = 1;
  int crowding = 0;  // tenths of its blocks' uplinks that other jobs use

  friend auto operator<=>(const PlacementShape&, const PlacementShape&) = default;
};

struct Pace {
  double stretch = 1;  // of its duration; `endless` where it cannot run
  double busy_share = usual_busy_share;
  double uplink_load = 0;  // the share that it uses of its fullest link between switches
};
using PaceOf = std::function<Pace(int work, const PlacementShape& shape)>;

enum class QueuePolicy { backfill, fifo };

struct QueueRules {
  QueuePolicy policy = QueuePolicy::backfill;
  int backfill_depth = 500;  // waiting jobs that are looked at, as Slurm's bf_max_job_test
  int reservations = 16;     // the first of those, whose starts no later job may put off
  bool reserve_whole_nodes = false;
};

struct FailureHandling {
  Seconds repair_time, restart_time;
  Seconds checkpoint_interval = hours(1), checkpoint_time;
  int spare_nodes = 0;
};

struct QueueSetup {
  std::vector<NodePool> pools;
  QueueRules rules;
  bool scattered = false;  // jobs get their nodes at random
  FailureHandling failures;
  PaceOf pace_of;
  std::uint64_t seed = 1;
  std::function<void()> checkpoint;  // called now and then; it throws to cancel
};

struct JobRun {
  enum class Fate : std::uint8_t { cannot_run, finished, timed_out, abandoned };
  Seconds start, end;  // its first start, and its last end
  int pool = 0;
  Fate fate = Fate::cannot_run;
};

// Of the GPUs' time. They sum to 1.
struct GpuShares {
  double busy = 0;
  double stranded = 0;  // free on part-used nodes, while the first waiting job would fit if they lay together
  double held = 0;      // otherwise free while jobs wait
  double idle = 0;      // free while no job waits
  double down = 0;
};

// Means over a stretch of time.
struct UsageSample {
  Seconds time;  // its middle
  double utilization = 0, waiting_jobs = 0;
  Watts power;  // beyond the idle cluster's
};

struct PoolUsage {
  double utilization = 0;
  double busy_share = 0;  // in which its GPUs run kernels
};

// The pace of a run up to some moment.
struct Throughput {
  double utilization = 0;
  double work_gpus = 0;  // GPU-seconds of the jobs' own durations that are done each second
};

struct QueueUsage {
  Seconds span;  // from the first submission to the last end
  GpuShares shares;
  std::vector<PoolUsage> pools;
  std::vector<UsageSample> samples;
  Watts mean_power, peak_power;                  // beyond the idle cluster's
  std::optional<Throughput> while_submitting;    // until the last submission, unless that is also the first
  std::optional<Throughput> until_most_started;  // nine jobs in ten: after that, too few wait to fill the gaps
};

struct QueueSchedule {
  std::vector<JobRun> jobs;  // in the order given
  QueueUsage usage;
  std::int64_t node_failures = 0, interruptions = 0;
  double done_gpu_s = 0, lost_gpu_s = 0;  // of the jobs' own durations
};

// Jobs are served in order of submission, and then in the order given.
QueueSchedule simulate_queue(std::span<const QueuedJob> jobs, const QueueSetup& setup);

}  // namespace rackcast
