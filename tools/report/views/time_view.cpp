#include "tools/report/views/time_view.hpp"

#include <fmt/core.h>

#include "sim/error.hpp"
#include "tools/report/render.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {

void add_breakdown(Document& document, std::span<const Result> results, std::span<const std::string> names,
                   Audience audience) {
  const std::string processor = processor_noun(results);
  StackedChart chart{.unit = Measure::seconds};
  if (results.front().summary.work == "token") chart.title = "The deployment's time over all the tokens that it serves";
  for (std::size_t i = 0; i < results.size(); ++i) {
    chart.stacks.push_back({names[i]});
    for (const StepPart& part : results[i].summary.parts) chart.add(part_label(part.name, processor), part.time.value);
  }
  if (chart.parts.empty()) return;
  document.section(fmt::format("Where a {}'s time goes", results.front().summary.work), audience);
  document.add(std::move(chart));
}

void add_schedule(Document& document, const Result& result, const std::string& title) {
  const WorkloadView view = view_result(result);
  const Timeline* timeline = view.timeline;
  if (timeline == nullptr || timeline->tracks.empty()) return;
  document.section("The schedule", Audience::html_only);
  document.add(ScheduleChart{view.timeline_title.empty() ? title : view.timeline_title, *timeline});
}

std::string trace_of(std::span<const Result> results) {
  std::vector<NamedTimeline> timelines;
  for (const Result& result : results) {
    const Timeline* timeline = view_result(result).timeline;
    if (timeline == nullptr || timeline->tracks.empty()) continue;
    timelines.push_back({results.size() > 1 ? result.name() : "", timeline});
  }
  if (timelines.empty()) {
    refuse("--timeline", "", fmt::format("a {} workload has no timeline", kind_of(results[0].scenario).name()),
           "leave the flag out, or use --html for its charts");
  }
  return render_chrome_trace(timelines);
}

}  // namespace rackcast
