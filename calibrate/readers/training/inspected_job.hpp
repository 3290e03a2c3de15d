#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scenarios/import/trainers/job_file.hpp"

namespace rackcast {

// A file that describes a job and times nothing.
struct InspectedJob {
  trainers::JobFile settings;
  trainers::DescribedJob described;  // by this file alone
  std::vector<std::string> warnings;
};

InspectedJob inspect_job(trainers::JobFile settings);

// Its own warnings, then a sentence for each question and one for all that is not modelled.
std::vector<std::string> job_warnings(const Statements& statements);
// Null where the key is not stated.
Json stated_value(const Statements& statements, std::string_view key);
// A scenario's `workload`, with the job's `gpus`.
Json stated_workload(const Statements& statements);

}  // namespace rackcast
