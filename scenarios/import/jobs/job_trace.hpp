#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/queue/queue.hpp"
#include "scenarios/keys/json.hpp"

namespace rackcast {

constexpr int most_queued_jobs = 10'000'000;
constexpr Seconds longest_queue_time = days(36'500);

// A cluster's history of jobs.
struct JobTrace {
  // Jobs that share a fault.
  struct Note {
    std::string what;  // completes "3 jobs ..."
    bool left_out = false;
    int jobs = 0;
    int first = 0;  // the row of the first, or its place in JSON's list
  };
  std::string format;           // "sacct", "sacct-json", "swf" or "csv"
  std::vector<QueuedJob> jobs;  // in the file's order. They may have no GPUs, and `pool` is a place in `groups`
  std::vector<std::string> groups;
  std::vector<double> waits;  // in seconds, of the jobs for which the file has them
  Seconds recorded_end;       // of the last of those
  int steps = 0;              // rows that are parts of a job, and no jobs
  std::vector<Note> notes;
  std::vector<std::string> warnings;  // a sentence for each note

  double gpu_hours() const;
  int left_out() const;
};

// Slurm's `sacct`, delimited or as JSON; the Standard Workload Format, whose processors count as GPUs; or CSV with a
// job's submission, GPUs and duration. Nothing where the text is none of these. Dates count from the first submission.
std::optional<JobTrace> find_job_trace(std::string_view text, const std::string& file);
// The same, but it throws InputError instead.
JobTrace read_job_trace(std::string_view text, const std::string& file);

// Adds `jobs`, `gpu_hours`, what was left out, and the recorded waits.
void add_job_trace_json(Json& object, const JobTrace& trace);

}  // namespace rackcast
