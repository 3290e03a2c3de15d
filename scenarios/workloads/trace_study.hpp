#pragma once

#include "scenarios/schema/scenario.hpp"
#include "scenarios/study/summary.hpp"

namespace rackcast {

// Reads the trace's files.
ReplayResult evaluate_workload(TraceWorkload& workload, const Scenario& scenario, const Profile& profile,
                               const EvaluateOptions& options, Summary& summary);

void add_outcome_json(Json& result, const ReplayResult& outcome, const Scenario& scenario);

// The keys of `inspect`.
void add_trace_summary_json(Json& object, const TraceSummary& summary);

}  // namespace rackcast
