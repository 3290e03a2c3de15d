#include <fmt/core.h>

#include "sim/error.hpp"
#include "tools/report/assumptions_view.hpp"
#include "tools/report/cluster_view.hpp"
#include "tools/report/cost_view.hpp"
#include "tools/report/parts_view.hpp"
#include "tools/report/render.hpp"
#include "tools/report/study_views.hpp"
#include "tools/report/workload_view.hpp"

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
    if (figure.in_cost_sections) continue;
    table.rows.push_back({figure.column.heading, {figure.cell.text, figure.cell.tone}});
  }
  return table;
}

const char* purchase_label(PartKind kind) {
  if (kind == PartKind::server) return "Servers";
  if (kind == PartKind::nic) return "NICs";
  if (kind == PartKind::network_switch) return "Switches";
  if (is_network(kind)) return "Cables and optics";
  return kind == PartKind::storage ? "Storage" : "Racks and spares";
}

void add_purchases(StackedChart& chart, const std::string& name, const std::vector<BillItem>& items) {
  if (items.empty()) return;
  chart.stacks.push_back({name});
  for (const BillItem& item : items) chart.add(purchase_label(item.kind), item.usd());
}

}  // namespace

void add_capital_chart(Document& document, std::span<const Result> results) {
  StackedChart chart{.unit = Measure::usd};
  for (const Result& result : results) add_purchases(chart, result.name(), result.economics.cost.items);
  document.section("The price to buy, by item", Audience::html_only);
  document.add(std::move(chart));
}

void add_breakdown(Document& document, std::span<const Result> results, std::span<const std::string> names,
                   Audience audience) {
  StackedChart chart{.unit = Measure::seconds};
  for (std::size_t i = 0; i < results.size(); ++i) {
    chart.stacks.push_back({names[i]});
    for (const StepPart& part : results[i].summary.parts) chart.add(part_label(part.name), part.time.value);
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
    refuse("--timeline", "", fmt::format("a {} workload has no timeline", workload_kind(results[0].scenario.workload)),
           "leave the flag out, or use --html for its charts");
  }
  return render_chrome_trace(timelines);
}

Document run_view(const Result& result, Detail detail) {
  const WorkloadView view = view_result(result);
  Document document{.title = result.name(),
                    .subtitle = view.job + ". " + describe_cluster(result.scenario.cluster) + ".",
                    .verdict = view.verdict + price_sentence(result.economics),
                    .reason = explain_bottleneck(result.summary),
                    .key_figures = view.key_figures,
                    .warnings = result.warnings,
                    .csv = view.csv ? *view.csv : figures_table({result.name()}, {view}, false)};
  document.section("In figures");
  document.add(figures_as_rows(view));
  add_breakdown(document, {&result, 1}, {&result.name(), 1});
  document.section("Curves", Audience::html_only).blocks.assign(view.curves.begin(), view.curves.end());
  document.sections.insert(document.sections.end(), view.sections.begin(), view.sections.end());
  if (!result.summary.tiers.empty()) {
    document.section("The fullest link of each tier", Audience::text_only);
    document.add(tier_table(result.summary));
  }
  add_capital_chart(document, {&result, 1});
  add_cost_sections(document, result.economics);
  if (detail == Detail::text) return document;

  if (!result.summary.tiers.empty()) {
    document.section("The fabric and its load", Audience::html_only);
    document.add(fabric_chart(result, "The fullest link of each tier"));
  }
  add_schedule(document, result, "One " + result.summary.work + "; gaps are waiting");
  add_assumptions(document, {&result, 1});
  return document;
}

Document bill_view(const Scenario& scenario, const Bill& bill) {
  const double capital = bill.capital_usd();
  Document document{.title = scenario.name,
                    .subtitle = describe_cluster(scenario.cluster) + ".",
                    .verdict = fmt::format("The cluster costs {} to buy and is rated at {}.", format_usd(capital),
                                           format_power(bill.power())),
                    .warnings = bill.warnings};
  if (bill.network_usd() > 0) {
    document.reason = fmt::format("The network is {} of that price, or {}.", format_usd(bill.network_usd()),
                                  format_share(bill.network_usd() / capital));
  }
  document.key_figures = {
      {"Price to buy", format_usd(capital), format_usd(capital / scenario.cluster.gpus()) + " a GPU"},
      {"Network", format_usd(bill.network_usd()), "NICs, switches, cables and optics"},
      {"Rated power", format_power(bill.power()), "in " + format_counted(bill.racks.count, "rack")}};
  StackedChart chart{.unit = Measure::usd};
  add_purchases(chart, scenario.name, bill.items);
  document.section("The price to buy, by item", Audience::html_only);
  document.add(std::move(chart));
  add_parts_sections(document, bill);
  return document;
}

}  // namespace rackcast
