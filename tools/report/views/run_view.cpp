#include <fmt/core.h>

#include "tools/report/views/assumptions_view.hpp"
#include "tools/report/views/cluster_drawing.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/cost_view.hpp"
#include "tools/report/views/parts_view.hpp"
#include "tools/report/views/sharing_view.hpp"
#include "tools/report/views/study_views.hpp"
#include "tools/report/views/time_view.hpp"
#include "tools/report/views/workloads/frontier_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

std::string price_sentence(const EconomicsResult& economics) {
  const CostResult& cost = economics.cost;
  if (economics.run_time && cost.run_usd) {
    return fmt::format(" The whole run takes {} and costs {}.", format_duration(*economics.run_time),
                       format_usd(*cost.run_usd));
  }
  if (!cost.usd_per_million) return "";
  return fmt::format(" A million {} cost {}.", economics.output.unit, format_usd(*cost.usd_per_million));
}

Table figures_as_rows(const WorkloadView& view) {
  Table table;
  for (const Figure& figure : view.figures) {
    if (figure.in_cost_sections || figure.only == Figure::Only::in_csv) continue;
    table.rows.push_back({figure.column.heading, {figure.cell.text, figure.cell.tone}});
  }
  return table;
}

}  // namespace

Document run_view(const Result& result, Detail detail) {
  const WorkloadView view = view_result(result);
  Document document{.title = result.name(),
                    .subtitle = view.job + ". " + describe_cluster(result.scenario) + ".",
                    .verdict = view.verdict + price_sentence(result.economics),
                    .reason = explain_bottleneck(result),
                    .key_figures = view.key_figures,
                    .warnings = result.warnings,
                    .csv = view.csv ? *view.csv : figures_csv({result.name()}, {view})};
  document.section("In figures");
  document.add(figures_as_rows(view));
  add_breakdown(document, {&result, 1}, {&result.name(), 1});
  add_sharing(document, result);
  add_frontiers(document, {&view, 1});
  add_groups_section(document, result);
  document.section("Curves", Audience::html_only).blocks.assign(view.curves.begin(), view.curves.end());
  document.sections.insert(document.sections.end(), view.sections.begin(), view.sections.end());
  if (!result.summary.tiers.empty()) {
    document.section("The fullest link of each tier", Audience::text_only);
    document.add(tier_table(result.summary));
  }
  add_capital_chart(document, {&result, 1});
  add_cost_sections(document, result);
  if (detail == Detail::text) return document;

  if (!result.summary.tiers.empty()) {
    document.section("The cluster and its load", Audience::html_only);
    document.add(cluster_chart(result, ""));
  }
  add_schedule(document, result, "One " + result.summary.work + "; gaps are waiting");
  add_assumptions(document, {&result, 1});
  return document;
}

}  // namespace rackcast
