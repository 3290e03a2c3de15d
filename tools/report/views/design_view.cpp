#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/keys/names.hpp"
#include "scenarios/study/findings.hpp"
#include "tools/report/views/assumptions_view.hpp"
#include "tools/report/views/cluster_drawing.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/parts_view.hpp"
#include "tools/report/views/study_views.hpp"
#include "tools/report/views/time_view.hpp"
#include "tools/report/views/workloads/mix_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_designs_listed = 10;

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
  note(design.outclassed, "outclassed by a cheaper one");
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
  Table table{.columns = {{"Cluster"},
                          {processors_heading(processor_noun(best.scenario.cluster))},
                          {axes.cost},
                          {axes.time},
                          {"Power, cooled"}}};
  if (best.economics.cost.usd_per_million) table.columns.push_back({"A million " + best.economics.output.unit});
  for (const std::size_t index : chosen) {
    const DesignPoint& point = design.points[index];
    auto& row = table.rows.emplace_back(
        std::vector<Cell>{{point.result.name(), index == 0 ? Tone::good : Tone::plain},
                          {static_cast<double>(point.result.scenario.cluster.gpus()), Measure::count},
                          {point.cost_usd, Measure::usd},
                          {point.time.value, Measure::seconds},
                          {point.site_power.value, Measure::watts}});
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

WorkloadView view_of_saved(const SavedResult& saved) {
  WorkloadView view;
  if (saved.figures.empty()) return view;
  for (const Json& figure : Json::parse(saved.figures)) {
    Cell cell(figure.at("text").get<std::string>());
    if (figure.contains("value")) cell.value = exact_number(figure.at("value"));
    view.figures.push_back({.column = {figure.at("heading").get<std::string>(), figure.at("key").get<std::string>()},
                            .cell = std::move(cell),
                            .only = figure.at("in_csv").get<bool>() ? Figure::Only::in_csv : Figure::Only::for_people});
  }
  return view;
}

Table design_csv(const Design& design) {
  std::vector<std::string> names;
  std::vector<WorkloadView> views;
  for (const DesignPoint& point : design.points) {
    names.push_back(point.result.name());
    auto& figures = views.emplace_back(point.saved ? view_of_saved(*point.saved) : view_result(point.result)).figures;
    figures.push_back(csv_figure("power_w", {point.power.value, Measure::watts}));
    figures.push_back(csv_figure("site_power_w", {point.site_power.value, Measure::watts}));
    figures.push_back(csv_figure("on_frontier", point.on_frontier ? "true" : "false"));
  }
  return figures_csv(names, views);
}

}  // namespace

Json design_figures(const Result& result) {
  Json figures = Json::array();
  for (const Figure& figure : view_result(result).figures) {
    Json& json = figures.emplace_back(Json{{"key", figure.column.key},
                                           {"heading", figure.column.heading},
                                           {"text", figure.cell.text},
                                           {"in_csv", figure.only != Figure::Only::for_people}});
    if (figure.cell.value) json["value"] = exact_json(*figure.cell.value);
  }
  return figures;
}

Document design_view(const Design& design, Detail detail) {
  const Result& best = design.points.front().result;
  const WorkloadView view = view_result(best);
  Document document{.title = design.name,
                    .subtitle = view.job + ". " + describe_design_search(design),
                    .verdict = fmt::format("The best cluster{} is {}.", describe_limits(design.limits),
                                           describe_cluster(best.scenario)),
                    .reason = design.reason,
                    .key_figures = view.key_figures,
                    .warnings = best.warnings,
                    .csv = design_csv(design)};
  if (!design.complete) document.warnings.emplace_back("The search was stopped early, so a better cluster may exist.");

  std::vector<std::size_t> first;
  for (std::size_t i = 0; i < std::min(design.points.size(), most_designs_listed); ++i) first.push_back(i);
  document.section("The best clusters");
  document.add(design_table(design, first));
  if (!best.summary.plan.empty()) document.add(Paragraph{"The winner's plan: " + best.summary.plan + "."});
  add_jobs(document, best);
  document.section("The frontier of cost against time");
  document.add(frontier_chart(design));
  document.add(design_table(design, design.frontier));
  add_parts_sections(document, design.parts);
  if (detail == Detail::text) return document;
  add_breakdown(document, {&best, 1}, {&best.name(), 1}, Audience::html_only);
  document.section("The winner's fabric and its load", Audience::html_only);
  document.add(cluster_chart(best, "The cluster and its load"));
  add_assumptions(document, {&best, 1});
  return document;
}

}  // namespace rackcast
