#pragma once

#include "scenarios/import/jobs/job_trace.hpp"

// What the readers of the formats share.

namespace rackcast {

// A job as its file gives it, in seconds. What is missing or unreadable is absent.
struct JobRecord {
  int place = 0;
  std::optional<double> submit, gpus, duration, limit, wait;
  bool misshapen = false, never_started = false, running = false, damaged_limit = false;
  std::string_view group;
};

// Keeps the job, or counts why not.
void add_job_record(JobTrace& trace, const JobRecord& record, const std::string& file);

// The GPUs in Slurm's "cpu=8,gres/gpu=2,gres/gpu:a100=2" or "gpu:a100:2". Nothing where a count is unreadable.
std::optional<double> gpus_in_resources(std::string_view resources);

// Each returns false where the text is not in its format.
bool read_sacct_json(JobTrace& trace, std::string_view text, const std::string& file);
bool read_swf(JobTrace& trace, std::string_view text, const std::string& file);
bool read_job_table(JobTrace& trace, std::string_view text, const std::string& file);

}  // namespace rackcast
