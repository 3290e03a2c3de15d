#pragma once

#include "scenarios/schema/scenario.hpp"
#include "scenarios/study/summary.hpp"

namespace rackcast {

CollectiveResult evaluate_workload(CollectiveJob& job, const Scenario& scenario, const Profile& profile,
                                   const EvaluateOptions& options, Summary& summary);

void add_outcome_json(Json& result, const CollectiveResult& outcome, const Scenario& scenario);

}  // namespace rackcast
