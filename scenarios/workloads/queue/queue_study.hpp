#pragma once

#include "models/queue/waits.hpp"
#include "scenarios/workloads/queue/queue_keys.hpp"
#include "scenarios/workloads/workload_kind.hpp"

namespace rackcast {

// What a file of jobs says of itself.
struct QueueHistory {
  std::string format;
  int jobs = 0, left_out = 0, without_gpus = 0;
  double gpu_hours = 0;
  std::optional<WaitFigures> wait;
  Seconds span;  // from the first submission to the last end, where it has the waits
};

// How fast one kind of job runs in one shape of placement, against the hardware that its duration holds on.
struct JobSpeed {
  std::string work, group;
  PlacementShape shape;
  double speed = 1;
  std::string plan;
};

struct QueueOutcome {
  struct Group {
    std::string name;
    int gpus = 0;
    std::int64_t jobs = 0;
    double utilization = 0;
  };
  std::int64_t submitted = 0, cannot_run = 0, timed_out = 0, abandoned = 0;
  QueueWaits waits;
  QueueUsage usage;
  Watts idle_power;
  std::vector<Group> groups;
  double done_gpu_hours = 0, lost_gpu_hours = 0;  // of the jobs' own durations
  std::int64_t node_failures = 0, interruptions = 0;
  Seconds paid_span;  // for which the cluster is paid to do the jobs
  std::optional<Runaway> runaway;
  std::vector<DemandPoint> load_curve;
  std::vector<JobSpeed> speeds;
  std::optional<QueueHistory> history;
  std::vector<QueuedJob> jobs;  // these two only for a list or a short file, in its order
  std::vector<JobRun> runs;

  int gpus() const;
};

// Of the jobs' own durations: at their own demand, and at the most that the cluster can carry.
double gpu_hours_per_usd(const Result& result);
std::optional<double> most_gpu_hours_per_usd(const Result& result);

class QueueKind final : public WorkloadKind {
 public:
  using Job = QueueWorkload;
  using Outcome = QueueOutcome;

  std::string_view name() const override { return "queue"; }
  void declare(Keys& keys, Scenario& scenario) const override;
  void evaluate(Result& result, const Scenario& asked, const Profile& profile,
                const EvaluateOptions& options) const override;
  void add_json(Json& document, const Result& result) const override;
  std::vector<SweepFigure> sweep_figures(const Json& document) const override;
  // A piece searches for the plans of one workload at one size.
  bool splits_into_pieces() const override { return true; }
  std::vector<std::function<void()>> pieces(const Scenario& scenario, const Profile& profile,
                                            const EvaluateOptions& options) const override;
  bool spans_groups() const override { return true; }
  std::optional<double> unshared_error(const Result& a, const Result& b) const override;
  // The fastest has the shortest mean time from a job's submission to its end.
  std::optional<Verdict> judge(const std::vector<Result>& results) const override;
};

}  // namespace rackcast
