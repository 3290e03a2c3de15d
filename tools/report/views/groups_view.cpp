#include <algorithm>

#include "tools/report/views/decisions_view.hpp"
#include "tools/report/views/sharing_view.hpp"
#include "tools/report/views/study_views.hpp"
#include "tools/report/views/verdict/first_page.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {

Document groups_view(const std::string& title, const Comparison& comparison, Detail detail) {
  Document document{.title = title,
                    .subtitle = format_counted(std::ssize(comparison.results), "variant") + ".",
                    .verdict = comparison.verdict.headline(),
                    .reason = comparison.verdict.sentences.front(),
                    .csv = comparison_csv(comparison)};
  add_groups_advice_sections(document, comparison);
  if (detail == Detail::html) add_caveat_sections(document, comparison);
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
    // A terminal gets each group's advice and figures alone: the rest would run to many screens.
    bool figures_shown = false;
    for (Section& section : own.sections) {
      const bool said_above = section.title == premiums_heading || section.title == sharing_heading ||
                              (section.on_first_page && section.audience == Audience::html_only);
      if (said_above || section.audience == Audience::text_only) continue;
      const std::string heading = section.title.empty() ? "" : capitalised(group.name) + ": " + section.title;
      const bool briefed = section.on_first_page && comparison.groups.size() <= most_groups_advised;
      document.section(heading, figures_shown || briefed ? Audience::html_only : section.audience).blocks =
          std::move(section.blocks);
      figures_shown = figures_shown || section.title == figures_heading;
    }
  }
  return document;
}

}  // namespace rackcast
