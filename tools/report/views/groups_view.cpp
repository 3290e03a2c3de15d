#include <fmt/core.h>

#include <algorithm>

#include "tools/report/views/decisions_view.hpp"
#include "tools/report/views/sharing_view.hpp"
#include "tools/report/views/study_views.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

Table group_winners(const Comparison& comparison) {
  Table table{.columns = {{"Work"}, {"Fastest"}, {"Cheapest"}, {"The next costs"}}};
  for (const ComparisonGroup& group : comparison.groups) {
    const std::vector<Result>& results = group.comparison.results;
    const Verdict& verdict = group.comparison.verdict;
    if (!verdict.has_winner) {
      table.rows.push_back({capitalised(group.name), "none meets the target"});
      continue;
    }
    std::optional<double> next;
    for (std::size_t index = 0; index < results.size(); ++index) {
      const double ratio = usd_for_work(results[index]) / usd_for_work(results[verdict.cheapest]);
      if (index != verdict.cheapest) next = std::min(ratio, next.value_or(ratio));
    }
    table.rows.push_back({capitalised(group.name),
                          results[verdict.fastest].name() + (verdict.too_close_to_call ? " (too close to call)" : ""),
                          results[verdict.cheapest].name(), next ? Cell(format_number(*next) + " x", *next) : Cell()});
  }
  return table;
}

}  // namespace

Document groups_view(const std::string& title, const Comparison& comparison, Detail detail) {
  std::vector<std::string> names;
  std::vector<WorkloadView> views;
  for (const Result& result : comparison.results) {
    names.push_back(result.name());
    views.push_back(view_result(result));
  }
  Document document{.title = title,
                    .subtitle = format_counted(std::ssize(names), "variant") + ".",
                    .verdict = comparison.verdict.sentences.front(),
                    .csv = figures_csv(names, views)};
  document.section("The winners");
  document.add(group_winners(comparison));
  add_network_premiums(document, comparison.decisions);
  add_sharing_comparison(document, comparison.results);
  for (const ComparisonGroup& group : comparison.groups) {
    Document own = comparison_view(title, group.comparison, detail);
    for (std::string& warning : own.warnings) {
      if (std::ranges::count(document.warnings, warning) == 0) document.warnings.push_back(std::move(warning));
    }
    document.section(capitalised(group.name));
    document.add(Paragraph{own.verdict, Tone::strong});
    document.add(Paragraph{own.reason});
    // A terminal gets each group's figures alone: the rest would run to many screens.
    bool figures_shown = false;
    for (Section& section : own.sections) {
      if (section.title == premiums_heading || section.title == sharing_heading) continue;
      if (!figures_shown) {
        figures_shown = std::holds_alternative<Table>(section.blocks.at(0));
        for (Block& block : section.blocks) document.add(std::move(block));
      } else if (section.audience != Audience::text_only) {
        const std::string heading = section.title.empty() ? "" : capitalised(group.name) + ": " + section.title;
        document.section(heading, Audience::html_only).blocks = std::move(section.blocks);
      }
    }
  }
  return document;
}

}  // namespace rackcast
