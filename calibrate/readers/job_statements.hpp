#pragma once

#include <span>

#include "calibrate/readers/inspect.hpp"
#include "scenarios/import/statements.hpp"

namespace rackcast {

// A job file, a training log or a model's config.
bool tells_of_job(const Inspection& inspection);

// What those among the files say together of one job, in keys from the top. A log outweighs a command line, and that a
// trainer's file. `gpus_if_unstated`, above 0, sizes a batch that grows with the GPUs where no file counts them.
// A question's key may be a whole object, such as `workload.plan`.
Statements job_statements(std::span<const Inspection> files, int gpus_if_unstated);

// The keys that `rackcast inspect --json` adds for a job file, and for a log beside its steps.
void add_job_json(Json& out, const InspectedJob& job);
void add_statements_json(Json& out, const Statements& statements);

}  // namespace rackcast
