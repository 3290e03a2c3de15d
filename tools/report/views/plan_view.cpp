#include <fmt/core.h>

#include "tools/report/views/assumptions_view.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/study_views.hpp"
#include "tools/report/views/time_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

Table training_plans_table(const PlanRanking& ranking) {
  Table table{.columns = {{"#"}, {"Plan"}, {"Step"}, {"Slower"}, {"MFU"}, {"Memory"}}};
  const Seconds best = ranking.results.front().summary.time;
  for (const Result& result : ranking.results) {
    const TrainingResult& step = std::get<TrainingOutcome>(result.outcome).step;
    const bool wins = table.rows.empty();
    const Tone tone = wins ? Tone::good : Tone::plain;
    table.rows.push_back({{static_cast<double>(table.rows.size() + 1), Measure::count},
                          {describe_plan(step.plan), tone},
                          {step.step_time.value, Measure::seconds, tone},
                          wins ? Cell() : Cell(step.step_time / best - 1, Measure::change),
                          {step.mfu, Measure::share},
                          {step.memory.peak().value, Measure::bytes}});
  }
  return table;
}

// As the continuation lines of a shell command.
std::string flag_lines(const std::vector<std::string>& flags) {
  constexpr std::size_t longest_line = 76;
  std::string text;
  std::size_t line_start = 0;
  for (const std::string& flag : flags) {
    if (!text.empty() && text.size() - line_start + flag.size() >= longest_line) {
      text += " \\\n";
      line_start = text.size();
    }
    text += (text.size() == line_start ? "" : " ") + flag;
  }
  return text;
}

Table deployments_table(const PlanRanking& ranking) {
  Table table{.columns = {{"#"},
                          {"Deployment"},
                          {processors_heading(processor_noun(ranking.results))},
                          {"Tokens/s"},
                          {"p99 first"},
                          {"p99 later"},
                          {"A million"}}};
  for (const Result& result : ranking.results) {
    const ServingResult& served = std::get<ServingOutcome>(result.outcome).served;
    const Tone best = table.rows.empty() ? Tone::good : Tone::plain;
    table.rows.push_back({{static_cast<double>(table.rows.size() + 1), Measure::count},
                          {result.summary.plan, result.summary.shortfall.empty() ? best : Tone::bad},
                          {static_cast<double>(served.plan.gpus()), Measure::count},
                          {served.output_tokens_per_s, Measure::number},
                          {served.ttft.p99.value, Measure::seconds},
                          {served.tpot.p99.value, Measure::seconds},
                          {result.economics.cost.usd_per_million.value_or(0), Measure::usd}});
  }
  return table;
}

void introduce_training_plans(Document& document, const PlanRanking& ranking) {
  document.verdict = fmt::format("The best plan is {}.", ranking.results.front().summary.plan);
  document.reason = fmt::format(
      "Of {} that can run the job, {} fit in memory; {} were simulated, and a lower bound on time ruled out the rest.",
      format_counted(ranking.candidates, "plan"), format_count(ranking.fitting), format_count(ranking.simulated));
  document.section("The best plans");
  document.add(training_plans_table(ranking));
}

void introduce_deployments(Document& document, const PlanRanking& ranking) {
  const Result& best = ranking.results.front();
  document.verdict = fmt::format(
      "{} is {}.", best.summary.shortfall.empty() ? "The cheapest deployment" : "No deployment is enough. The nearest",
      best.summary.plan);
  document.reason = fmt::format("Of {} of a replica, {} fit in memory.", format_counted(ranking.candidates, "shape"),
                                format_count(ranking.fitting));
  if (!best.scenario.economics.cost.charge_idle_gpus) document.reason += " Each is priced for its own GPUs alone.";
  document.section("The best deployments");
  document.add(deployments_table(ranking));
}

}  // namespace

Document ranking_view(const PlanRanking& ranking, Detail detail) {
  const Result& best = ranking.results.front();
  const bool serves = std::holds_alternative<ServingOutcome>(best.outcome);
  std::vector<std::string> names;
  std::vector<WorkloadView> views;
  Table reasons;
  for (std::size_t i = 0; i < ranking.results.size(); ++i) {
    names.push_back(fmt::format("{} {}", serves ? "Deployment" : "Plan", i + 1));
    views.push_back(view_result(ranking.results[i]));
    views.back().figures.push_back(csv_figure("loses_because", ranking.reasons[i]));
    if (i > 0) reasons.rows.push_back({names.back(), ranking.reasons[i]});
  }
  Document document{.title = best.name(),
                    .subtitle = views[0].job + ". " + describe_cluster(best.scenario.cluster) + ".",
                    .key_figures = views[0].key_figures,
                    .warnings = best.warnings,
                    .csv = figures_csv(names, views)};
  (serves ? introduce_deployments : introduce_training_plans)(document, ranking);
  document.verdict += " " + views[0].verdict;
  document.section("Why the others lose");
  document.add(std::move(reasons));
  add_breakdown(document, ranking.results, names, Audience::html_only);
  if (!serves) {
    document.section("The winner as Megatron-LM flags");
    document.add(CodeBlock{"", flag_lines(ranking.megatron_flags)});
  }
  if (detail == Detail::text) return document;
  add_schedule(document, best, "One step of the best plan; gaps are waiting");
  add_assumptions(document, {&best, 1});
  return document;
}

}  // namespace rackcast
