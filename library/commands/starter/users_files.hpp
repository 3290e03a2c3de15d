#pragma once

#include <string>
#include <vector>

#include "calibrate/readers/inspect.hpp"
#include "scenarios/import/statements.hpp"

namespace rackcast::command {

// Any mix of a user's files, sorted by what they tell.
class UsersFiles {
 public:
  // What becomes of a file that `inspect` refuses. `timed` leaves it to the reader of measurements.
  enum class Unknown { refused, timed };

  UsersFiles(const std::vector<std::string>& paths, const FileStore& files, Unknown unknown = Unknown::refused);

  const std::vector<std::string>& paths() const { return paths_; }
  // Whether some file describes a job, a model or a cluster, and times nothing.
  bool describe() const { return !untimed_.empty(); }
  bool time_steps() const { return time_steps_; }
  bool time_collectives() const { return time_collectives_; }
  // Those that describe a cluster or its prices, and time nothing.
  const std::vector<std::string>& site_paths() const { return site_paths_; }
  // Those with timings, which `calibrate` fits to.
  std::vector<std::string> timed_paths() const;
  const std::vector<std::string>& unsized_logs() const { return unsized_logs_; }

  // The workload, and what is known of where it ran. A batch that is stated for each GPU is counted over `gpus`, unless
  // the files say how many ran.
  Statements job(int gpus) const;
  // The cluster, its prices and its profile.
  Statements cluster() const;

 private:
  void add(Inspection inspection, Unknown unknown);
  void keep_largest_log();

  std::vector<std::string> paths_, untimed_, site_paths_;
  std::vector<std::string> unsized_logs_;  // among several, those that do not count their GPUs
  std::vector<Inspection> of_job_, of_cluster_;
  Statements traced_;  // the workload that a trace stands for
  Statements named_;   // files that a scenario takes as they are
  bool time_steps_ = false, time_collectives_ = false;
};

// The GPUs on which the job ran; 0 where that is not stated.
int stated_gpus(const Statements& job);

}  // namespace rackcast::command
