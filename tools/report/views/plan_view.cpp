#include <fmt/core.h>

#include "tools/report/views/assumptions_view.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/study_views.hpp"
#include "tools/report/views/time_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {

Document ranking_view(const PlanRanking& ranking, Detail detail) {
  const Result& best = ranking.results.front();
  PlansView plans = view_ranking(ranking);
  std::vector<std::string> names;
  std::vector<WorkloadView> views;
  Table reasons;
  for (std::size_t i = 0; i < ranking.results.size(); ++i) {
    names.push_back(fmt::format("{} {}", plans.noun, i + 1));
    views.push_back(view_result(ranking.results[i]));
    views.back().figures.push_back(csv_figure("loses_because", ranking.reasons[i]));
    if (i > 0) reasons.rows.push_back({names.back(), ranking.reasons[i]});
  }
  Document document{.title = best.name(),
                    .subtitle = views[0].job + ". " + describe_cluster(best.scenario) + ".",
                    .key_figures = views[0].key_figures,
                    .warnings = best.warnings,
                    .csv = figures_csv(names, views)};
  document.verdict = plans.verdict + " " + views[0].verdict;
  document.reason = plans.reason;
  document.section(plans.heading);
  document.add(std::move(plans.table));
  document.section("Why the others lose");
  document.add(std::move(reasons));
  add_breakdown(document, ranking.results, names, Audience::html_only);
  if (!plans.launch.empty()) {
    document.section(plans.launch_heading);
    document.add(CodeBlock{"", plans.launch});
  }
  if (detail == Detail::text) return document;
  add_schedule(document, best, "One step of the best plan; gaps are waiting");
  add_assumptions(document, {&best, 1});
  return document;
}

}  // namespace rackcast
