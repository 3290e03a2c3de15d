#include <fmt/core.h>

#include "library/commands/scenario_input.hpp"
#include "library/commands/studies.hpp"
#include "scenarios/import/price_sheet.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/context_of.hpp"
#include "tools/cli/progress.hpp"
#include "tools/report/views/study_views.hpp"
#include "tools/report/views/time_view.hpp"
#include "tools/report/views/workloads/trace_view.hpp"

namespace rackcast {
namespace {

Detail detail_of(const Options& options) { return options.html.empty() ? Detail::text : Detail::html; }

void mention_variants(Document& document, const ScenarioFile& file, const Options& options) {
  if (!file.has_variants() || !options.variant.empty()) return;
  document.section("Variants", Audience::text_only);
  document.add(Paragraph{fmt::format(
      "This is the file's base scenario. It also has {}: rackcast compare {} sets them "
      "side by side, and --variant NAME takes one.",
      format_counted(static_cast<std::int64_t>(file.variant_names().size()), "variant"), options.arguments[0])});
}

}  // namespace

Answer perform_run(const Options& options) {
  const command::Context context = context_of(options);
  const ScenarioFile file = command::open_scenario(options.arguments[0], context);
  const Result result = command::run(file, context);
  Answer answer;
  if (options.json) answer.json = command::json_of(result);
  if (!options.timeline.empty()) answer.trace = trace_of({&result, 1});
  if (options.wants_document()) answer.document = run_view(result, detail_of(options));
  mention_variants(answer.document, file, options);
  return answer;
}

Answer perform_compare(const Options& options) {
  const command::Context context = context_of(options);
  std::vector<ScenarioFile> files;
  std::string title;
  for (const std::string& path : options.arguments) {
    files.push_back(command::open_scenario(path, context));
    title += (title.empty() ? "" : " against ") + files.back().name();
  }
  if (files.size() > 3) title = fmt::format("{} scenarios compared", files.size());
  const Comparison comparison = command::compare(files, context);
  Answer answer;
  if (options.json) answer.json = command::json_of(comparison);
  if (!options.timeline.empty()) answer.trace = trace_of(comparison.results);
  if (options.wants_document()) answer.document = comparison_view(title, comparison, detail_of(options));
  return answer;
}

Answer perform_plan(const Options& options) {
  const auto top =
      static_cast<int>(whole_number("--top", options.top, command::usual_plans_shown, 1, command::most_plans_shown));
  const command::Context context = context_of(options);
  const ScenarioFile file = command::open_scenario(options.arguments[0], context);
  PlanRanking ranking = command::plan(file, top, context);
  Answer answer;
  if (options.json) answer.json = command::json_of(ranking);
  command::record_timeline(ranking.results.front(), context);
  if (!options.timeline.empty()) answer.trace = trace_of({ranking.results.data(), 1});
  if (options.wants_document()) answer.document = ranking_view(ranking, detail_of(options));
  mention_variants(answer.document, file, options);
  return answer;
}

Answer perform_design(const Options& options) {
  const command::Context context = context_of(options);
  const ScenarioFile file = command::open_scenario(options.arguments[0], context);
  Design design = command::design(file, Progress().watching(context));
  Answer answer{.status = design.complete ? 0 : 1};
  if (options.json) answer.json = command::json_of(design);
  command::record_timeline(design.points.front().result, context);
  if (!options.timeline.empty()) answer.trace = trace_of({&design.points.front().result, 1});
  if (options.wants_document()) answer.document = design_view(design, detail_of(options));
  return answer;
}

Answer perform_parts(const Options& options) {
  const command::Context context = context_of(options);
  const ScenarioFile file = command::open_scenario(options.arguments[0], context);
  const command::Parts parts = command::parts(file, context);
  Answer answer{.document = bill_view(parts.scenario, parts.bill), .csv = write_price_sheet(parts.bill)};
  if (options.json) answer.json = command::json_of(parts);
  mention_variants(answer.document, file, options);
  return answer;
}

Answer perform_export(const Options& options) {
  command::check_trace_prefix(options.output);
  const command::Context context = context_of(options);
  const command::Export exported =
      command::export_trace(command::open_scenario(options.arguments[0], context), options.output, context);
  return {export_view(exported.name, exported.prefix, exported.trace), command::json_of(exported)};
}

}  // namespace rackcast
