#pragma once

#include <optional>
#include <string>

#include "calibrate/fit/evidence.hpp"
#include "calibrate/readers/inspect.hpp"

namespace rackcast {

// Turns the runs that one file logged into measurements. `context` says what ran, and where, if the file cannot.
class LoggedRuns {
 public:
  LoggedRuns(Evidence& evidence, std::string file, const std::optional<Scenario>& context, SharedFiles files);

 protected:
  // In collective_runs.cpp.
  void add_curve(const CollectiveRun& run, const std::string& device);

  // In training_runs.cpp.
  bool knows_training_job() const;
  void add_step(Seconds step_time, const LoggedJob& logged);

  void warn(const std::string& warning);
  void keep(Measurement measurement);
  void check_gpu(const std::string& device);
  Gpu gpu_named(const std::string& device) const;

  Evidence& evidence_;
  std::string file_;
  std::string family_;
  const std::optional<Scenario>& context_;
  SharedFiles files_;

 private:
  const char* remedy() const;
  Json cluster_keys(const std::string& device, int ranks, int nodes) const;
  Json logged_over_context(const LoggedJob& logged, const TrainingWorkload& stated);

  bool checked_gpu_ = false;
};

}  // namespace rackcast
