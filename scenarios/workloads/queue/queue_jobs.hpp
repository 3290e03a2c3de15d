#pragma once

#include "scenarios/workloads/queue/job_timer.hpp"

namespace rackcast {

struct QueueJobs {
  std::vector<QueuedJob> jobs;
  std::optional<QueueHistory> history;
  std::vector<std::string> warnings;
};

// The scenario's jobs, listed, read or drawn. Each has its work, a duration, and its submission at the demand asked.
// Unless `timed`, a listed job whose workload gives its duration is left without one.
QueueJobs queue_jobs(const Scenario& scenario, JobTimer& timer, bool timed = true);

}  // namespace rackcast
