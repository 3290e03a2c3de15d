#pragma once

#include <string>

#include "scenarios/study/compare.hpp"
#include "scenarios/study/search/design.hpp"
#include "scenarios/study/search/plans.hpp"

namespace rackcast {

// What --json prints, for `run`, `compare`, `plan`, `design` and `parts`. A sweep's is in sweep.hpp.
Json result_json(const Result& result);
Json comparison_json(const Comparison& comparison);
Json ranking_json(const PlanRanking& ranking);
Json design_json(const Design& design);
Json parts_json(const Scenario& scenario, const Bill& bill);
// Each key with its value.
Json settings_json(const std::vector<Setting>& settings);

// Indented, with a final line feed; `indent` -1 gives one line without it. Bytes that are not UTF-8 are replaced.
std::string json_text(const Json& document, int indent = 2);

}  // namespace rackcast
