#pragma once

#include "calibrate/readers/training/inspected_job.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

void show_job_file(Document& document, const InspectedJob& job);
// What is not modelled, and what is asked for. Nothing where there is neither.
void add_job_caveats(Document& document, const Statements& statements);

}  // namespace rackcast
