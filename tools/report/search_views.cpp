#include <fmt/core.h>

#include <algorithm>

#include "scenarios/format/names.hpp"
#include "tools/report/assumptions_view.hpp"
#include "tools/report/cluster_view.hpp"
#include "tools/report/parts_view.hpp"
#include "tools/report/serving_view.hpp"
#include "tools/report/study_views.hpp"
#include "tools/report/workload_view.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_designs_listed = 10;

Table ranking_table(const PlanRanking& ranking) {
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

std::string describe_limits(const DesignLimits& limits) {
  std::vector<std::string> words;
  if (limits.budget_usd) words.push_back(format_usd(*limits.budget_usd));
  if (limits.deadline) words.push_back(format_duration(*limits.deadline));
  if (limits.power) words.push_back(format_power(*limits.power));
  return words.empty() ? "" : " within " + join_words(words);
}

std::string describe_design_search(const Design& design) {
  std::vector<std::string> dropped;
  const auto note = [&](std::size_t count, const char* why) {
    if (count > 0) dropped.push_back(fmt::format("{} {}", format_count(static_cast<std::int64_t>(count)), why));
  };
  note(design.over_budget, "over budget");
  note(design.over_power, "over the power limit");
  note(design.too_slow, "too slow");
  note(design.invalid, "unable to run the job");
  return fmt::format("Of {} considered, {} qualified{}{}.",
                     format_counted(static_cast<std::int64_t>(design.considered), "cluster"),
                     format_count(static_cast<std::int64_t>(design.points.size())),
                     dropped.empty() ? "" : "; left out were ", join_words(dropped));
}

struct DesignAxes {
  std::string cost, time;
};

DesignAxes design_axes(const Result& best) {
  const EconomicsResult& economics = best.economics;
  return {economics.cost.settings.owned ? "Price to buy"
          : economics.run_time          ? "Cost of the run"
                                        : "Cost of a million " + economics.output.unit,
          economics.run_time ? "Whole run" : "Time of a " + best.summary.work};
}

Table design_table(const Design& design, const std::vector<std::size_t>& chosen) {
  const Result& best = design.points.front().result;
  const DesignAxes axes = design_axes(best);
  Table table{.columns = {{"Cluster"}, {"GPUs"}, {axes.cost}, {axes.time}, {"Power"}}};
  if (best.economics.cost.usd_per_million) table.columns.push_back({"A million " + best.economics.output.unit});
  for (const std::size_t index : chosen) {
    const DesignPoint& point = design.points[index];
    auto& row = table.rows.emplace_back(
        std::vector<Cell>{{point.result.name(), index == 0 ? Tone::good : Tone::plain},
                          {static_cast<double>(point.result.scenario.cluster.gpus()), Measure::count},
                          {point.cost_usd, Measure::usd},
                          {point.time.value, Measure::seconds},
                          {point.power.value, Measure::watts}});
    if (const auto price = point.result.economics.cost.usd_per_million) row.emplace_back(*price, Measure::usd);
  }
  return table;
}

XyChart frontier_chart(const Design& design) {
  const DesignPoint& best = design.points.front();
  const DesignAxes axes = design_axes(best.result);
  XyChart chart{.x = {axes.cost, Measure::usd},
                .y = {axes.time, Measure::seconds},
                .series = {{"No other is both cheaper and faster"}, {"The rest", {}, XyChart::Style::points, true}},
                .markers = {{"Best", best.cost_usd, best.time.value}}};
  const auto plotted = [](const DesignPoint& p) { return XyChart::Point{p.cost_usd, p.time.value, p.result.name()}; };
  for (const std::size_t index : design.frontier) chart.series[0].points.push_back(plotted(design.points[index]));
  for (const DesignPoint& point : design.points) {
    if (!point.on_frontier) chart.series[1].points.push_back(plotted(point));
    chart.y.logarithmic = chart.y.logarithmic || point.time > best.time * 8;
  }
  if (design.limits.budget_usd) chart.markers.push_back({"Budget", design.limits.budget_usd});
  if (design.limits.deadline) chart.markers.push_back({"Deadline", {}, design.limits.deadline->value});
  return chart;
}

Table design_csv(const Design& design) {
  std::vector<std::string> names;
  std::vector<WorkloadView> views;
  for (const DesignPoint& point : design.points) {
    names.push_back(point.result.name());
    auto& figures = views.emplace_back(view_result(point.result)).figures;
    figures.push_back({{"", "power_w"}, {point.power.value, Measure::watts}});
    figures.push_back({{"", "on_frontier"}, point.on_frontier ? "true" : "false"});
  }
  return figures_table(names, views, false);
}

}  // namespace

Document ranking_view(const PlanRanking& ranking, Detail detail) {
  const Result& best = ranking.results.front();
  if (std::holds_alternative<ServingOutcome>(best.outcome)) return deployments_view(ranking, detail);
  std::vector<std::string> names;
  std::vector<WorkloadView> views;
  Table reasons;
  for (std::size_t i = 0; i < ranking.results.size(); ++i) {
    names.push_back(fmt::format("Plan {}", i + 1));
    views.push_back(view_result(ranking.results[i]));
    views.back().figures.push_back({{"", "loses_because"}, ranking.reasons[i]});
    if (i > 0) reasons.rows.push_back({names.back(), ranking.reasons[i]});
  }
  Document document{
      .title = best.name(),
      .subtitle = views[0].job + ". " + describe_cluster(best.scenario.cluster) + ".",
      .verdict = fmt::format("The best plan is {}. {}", best.summary.plan, views[0].verdict),
      .reason = fmt::format("Of {} that can run the job, {} fit in memory; {} were simulated, and a lower bound on "
                            "time ruled out the rest.",
                            format_counted(ranking.candidates, "plan"), format_count(ranking.fitting),
                            format_count(ranking.simulated)),
      .key_figures = views[0].key_figures,
      .warnings = best.warnings,
      .csv = figures_table(names, views, false)};
  document.section("The best plans");
  document.add(ranking_table(ranking));
  document.section("Why the others lose");
  document.add(std::move(reasons));
  add_breakdown(document, ranking.results, names, Audience::html_only);
  document.section("The winner as Megatron-LM flags");
  document.add(CodeBlock{"", flag_lines(ranking.megatron_flags)});
  if (detail == Detail::text) return document;
  add_schedule(document, best, "One step of the best plan; gaps are waiting");
  add_assumptions(document, {&best, 1});
  return document;
}

Document design_view(const Design& design, Detail detail) {
  const Result& best = design.points.front().result;
  const WorkloadView view = view_result(best);
  Document document{.title = design.name,
                    .subtitle = view.job + ". " + describe_design_search(design),
                    .verdict = fmt::format("The best cluster{} is {}.", describe_limits(design.limits),
                                           describe_cluster(best.scenario.cluster)),
                    .reason = design.reason,
                    .key_figures = view.key_figures,
                    .warnings = best.warnings,
                    .csv = design_csv(design)};
  if (!design.complete) document.warnings.emplace_back("The search was stopped early, so a better cluster may exist.");

  document.section("The frontier of cost against time");
  document.add(frontier_chart(design));
  document.add(design_table(design, design.frontier));
  std::vector<std::size_t> first;
  for (std::size_t i = 0; i < std::min(design.points.size(), most_designs_listed); ++i) first.push_back(i);
  document.section("The best clusters");
  document.add(design_table(design, first));
  if (!best.summary.plan.empty()) document.add(Paragraph{"The winner's plan: " + best.summary.plan + "."});
  add_parts_sections(document, design.parts);
  if (detail == Detail::text) return document;
  add_breakdown(document, {&best, 1}, {&best.name(), 1}, Audience::html_only);
  document.section("The winner's fabric and its load", Audience::html_only);
  document.add(fabric_chart(best, "The fullest link of each tier"));
  add_assumptions(document, {&best, 1});
  return document;
}

}  // namespace rackcast
