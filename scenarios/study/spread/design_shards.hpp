#pragma once

#include <functional>

#include "scenarios/study/search/design.hpp"
#include "scenarios/study/spread/study_shard.hpp"

// Which clusters a design may skip depends on how the others did, which no shard knows. So a shard simulates every one
// of its clusters that capital and power allow, and merging runs the usual search on their figures.

namespace rackcast {

// What a report needs of each cluster, beyond its JSON. It is kept as `SavedResult::figures`.
using DescribeResult = std::function<Json(const Result&)>;

void design_shard(StudyShard& shard, const ScenarioFile& file, const EvaluateOptions& options,
                  const StudyControl& control, const DescribeResult& describe = {});

// What `design_cluster` gives, having simulated only the winner. Throws InputError where that comes out otherwise than
// in its shard, as it does once a file that the scenario names has changed.
Design design_from_findings(const ScenarioFile& file, const Findings& findings, const EvaluateOptions& options,
                            const StudyControl& control);

}  // namespace rackcast
