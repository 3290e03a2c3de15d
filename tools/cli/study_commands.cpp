#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/import/price_sheet.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/parts.hpp"
#include "scenarios/study/result_json.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/progress.hpp"
#include "tools/cli/scenario_input.hpp"
#include "tools/report/views/study_views.hpp"
#include "tools/report/views/time_view.hpp"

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

// A search records no timelines, so its winner is simulated once more where one is wanted.
void record_winner(Result& winner, const Options& options, Answer& answer) {
  if (!evaluate_options(options).record_timeline) return;
  winner.outcome = evaluate(winner.scenario, evaluate_options(options)).outcome;
  if (!options.timeline.empty()) answer.trace = trace_of({&winner, 1});
}

}  // namespace

Answer perform_run(const Options& options) {
  const ScenarioFile file = load_scenario_file(options.arguments[0], options);
  const Result result = evaluate(chosen_scenario(file, options), evaluate_options(options));
  Answer answer;
  if (options.json) answer.json = json_text(result_json(result));
  if (!options.timeline.empty()) answer.trace = trace_of({&result, 1});
  if (options.wants_document()) answer.document = run_view(result, detail_of(options));
  mention_variants(answer.document, file, options);
  return answer;
}

Answer perform_compare(const Options& options) {
  std::vector<ScenarioFile> files;
  std::string title;
  for (const std::string& path : options.arguments) {
    files.push_back(load_scenario_file(path, options));
    title += (title.empty() ? "" : " against ") + files.back().name();
  }
  if (files.size() > 3) title = fmt::format("{} scenarios compared", files.size());
  const Comparison comparison = compare(variants_of(files), evaluate_options(options), threads_of(options));
  Answer answer;
  if (options.json) answer.json = json_text(comparison_json(comparison));
  if (!options.timeline.empty()) answer.trace = trace_of(comparison.results);
  if (options.wants_document()) answer.document = comparison_view(title, comparison, detail_of(options));
  return answer;
}

Answer perform_plan(const Options& options) {
  const auto keep = static_cast<int>(whole_number("--top", options.top, 5, 1, 1000));
  const ScenarioFile file = load_scenario_file(options.arguments[0], options);
  PlanRanking ranking = rank_plans(chosen_scenario(file, options), keep, {.every_rank = options.every_rank});
  Answer answer;
  if (options.json) answer.json = json_text(ranking_json(ranking));
  record_winner(ranking.results.front(), options, answer);
  if (options.wants_document()) answer.document = ranking_view(ranking, detail_of(options));
  mention_variants(answer.document, file, options);
  return answer;
}

Answer perform_design(const Options& options) {
  const ScenarioFile file = load_scenario_file(options.arguments[0], options);
  Design design = design_cluster(file, {.every_rank = options.every_rank}, Progress().control(threads_of(options)));
  Answer answer{.status = design.complete ? 0 : 1};
  if (options.json) answer.json = json_text(design_json(design));
  record_winner(design.points.front().result, options, answer);
  if (options.wants_document()) answer.document = design_view(design, detail_of(options));
  return answer;
}

Answer perform_parts(const Options& options) {
  const ScenarioFile file = load_scenario_file(options.arguments[0], options);
  const Scenario scenario = chosen_scenario(file, options);
  try {
    Bill bill = bill_of_materials(scenario.cluster, scenario.economics);
    if (const auto* job = std::get_if<DataflowJob>(&scenario.workload); job != nullptr && !job->pools.empty()) {
      bill.warnings.emplace_back("This is the bill of `cluster` alone; rackcast run prices the pipeline's pools too.");
    }
    Answer answer{.document = bill_view(scenario, bill), .csv = write_price_sheet(bill)};
    if (options.json) answer.json = json_text(parts_json(scenario, bill));
    mention_variants(answer.document, file, options);
    return answer;
  } catch (const InputError& error) {
    throw scenario.origin.locate(error);
  }
}

}  // namespace rackcast
