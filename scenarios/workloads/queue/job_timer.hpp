#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "scenarios/workloads/queue/job_timing.hpp"
#include "scenarios/workloads/queue/queue_pools.hpp"

namespace rackcast {

// Asks each job's own kind of workload how fast it runs, once for each shape of placement. A plan is searched for on
// nodes that lie together, and the job keeps it wherever it lands.
class JobTimer {
 public:
  // A workload on the hardware that durations are counted on.
  struct Reference {
    int gpus = 0;        // on which it is timed
    Seconds step, unit;  // of one `Summary::work`, and of one token or item
    std::optional<Seconds> whole_run;
  };

  // The scenario and the profile must outlive it.
  JobTimer(const Scenario& scenario, const Profile& profile, const EvaluateOptions& options);

  const Hardware& hardware() { return *hardware_at(0); }
  // The pools must outlive it.
  void place_on(std::span<const NodePool> pools) { pools_ = pools; }

  // Returns the number for `QueuedJob::work`, which like workloads share. `key` is where the workload stands. Where
  // one that `may_shrink` cannot run on a job's GPUs, the next power of two below that can stands for it.
  int add(const Scenario& workload, std::string name, const std::string& key, bool may_shrink);
  // Throws InputError where it cannot run on `recorded_on`, or without that on any pool.
  const Reference& reference(int work, int gpus);
  Pace pace(int work, const PlacementShape& shape);

  // Searches for the plans that `reference` and `pace` would, for the options' findings. They report any fault.
  void search_plans(int work, int gpus, const std::set<int>& pools);

  const std::vector<JobSpeed>& speeds() const { return speeds_; }
  // Why some jobs keep off some pools.
  const std::vector<std::string>& warnings() const { return warnings_; }
  // Throws the reason for which a workload could not run on a pool.
  [[noreturn]] void refuse_work(int work, int gpus) const;

 private:
  struct Work {
    Json keys;
    std::string name, key;
    bool may_shrink = false;
    Fault fault{};  // the latest
  };
  using Timing = JobTiming;
  using MaybeTiming = std::optional<Timing>;

  const std::shared_ptr<const Hardware>& hardware_at(int crowding);
  MaybeTiming run(Work& work, int gpus, const Cluster& cluster, const PlacementShape* shape, const Timing* planned);
  // As `run` without a plan, unless the findings hold its answer.
  MaybeTiming search(int work, int gpus, const Cluster& cluster, const PlacementShape* shape);
  Scenario job_scenario(int gpus, const Cluster& cluster) const;
  const MaybeTiming& together(int work, int pool, int gpus);
  MaybeTiming on_reference(int work, int gpus);
  std::vector<int> nodes_for_shape(const PlacementShape& shape) const;

  const Scenario& scenario_;
  const Profile& profile_;
  EvaluateOptions options_;
  Findings* findings_;
  std::uint64_t scenario_hash_;  // findings hold only for the very scenario that they were made for
  std::vector<ClusterGroup> groups_;
  std::span<const NodePool> pools_;
  std::map<int, std::shared_ptr<const Hardware>> hardware_;
  std::vector<Work> works_;
  std::map<std::string, int> numbers_;
  std::map<std::pair<int, int>, Reference> references_;
  std::map<std::tuple<int, int, int>, MaybeTiming> together_;
  std::map<std::pair<int, PlacementShape>, Pace> paces_;
  std::vector<JobSpeed> speeds_;
  std::vector<std::string> warnings_;
};

}  // namespace rackcast
