#pragma once

#include "models/pipeline/pipeline.hpp"
#include "scenarios/format/scenario.hpp"
#include "scenarios/study/summary.hpp"

namespace rackcast {

PipelineResult evaluate_workload(PipelineJob& job, const Scenario& scenario, const Profile& profile,
                                 const EvaluateOptions& options, Summary& summary);

void add_outcome_json(Json& result, const PipelineResult& outcome, const Scenario& scenario);

// For people: "parse-events, on the cores of cluster (branchy code)".
std::string binding_words(const PipelineResult& outcome);

}  // namespace rackcast
