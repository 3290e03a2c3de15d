#pragma once

#include <string>

#include "scenarios/study/compare.hpp"
#include "scenarios/study/search/design.hpp"
#include "scenarios/study/search/plans.hpp"
#include "scenarios/study/search/sweep.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// What only HTML shows takes time to gather, so a view leaves it out unless asked.
enum class Detail { text, html };

constexpr const char* figures_heading = "Side by side";

Document run_view(const Result& result, Detail detail);
Document comparison_view(const std::string& title, const Comparison& comparison, Detail detail);
// What `comparison_view` gives for a comparison in groups.
Document groups_view(const std::string& title, const Comparison& comparison, Detail detail);
// A row for each variant, with its ratios to the first of its group.
Table comparison_csv(const Comparison& comparison);
Document ranking_view(const PlanRanking& ranking, Detail detail);
Document design_view(const Design& design, Detail detail);
// What `design_view` needs of each cluster, for a shard to keep.
Json design_figures(const Result& result);
Document sweep_view(const Sweep& sweep);
// The CSV of `sweep_view`, in memory that does not grow with it. Returns that document's warnings.
std::vector<std::string> write_sweep_csv(const Sweep& sweep, const TextSink& sink);
Document bill_view(const Scenario& scenario, const Bill& bill);

}  // namespace rackcast
