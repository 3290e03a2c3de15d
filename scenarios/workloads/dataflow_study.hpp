#pragma once

#include "models/dataflow/dataflow.hpp"
#include "scenarios/schema/scenario.hpp"
#include "scenarios/study/summary.hpp"

namespace rackcast {

DataflowResult evaluate_workload(DataflowJob& job, const Scenario& scenario, const Profile& profile,
                                 const EvaluateOptions& options, Summary& summary);

void add_outcome_json(Json& result, const DataflowResult& outcome, const Scenario& scenario);

// For people: "parse-events, on the cores of cluster (branchy code)".
std::string binding_words(const DataflowResult& outcome);

}  // namespace rackcast
