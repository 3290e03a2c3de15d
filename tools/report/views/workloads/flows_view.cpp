#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_shown_flows = 40;
constexpr double held_up_beyond = 1.1;

Table flows_table(const FlowsJob& job, const FlowsResult& outcome) {
  Table table{.columns = {{"Flow", "flow"},
                          {"From", "from"},
                          {"To", "to"},
                          {"Size", "bytes"},
                          {"Via", "via"},
                          {"Finishes", "finish_s"},
                          {"At a fair share", "fair_finish_s"},
                          {"Mean rate", "bytes_per_s"}}};
  const auto number = [](auto value) { return Cell(std::to_string(value), static_cast<double>(value)); };
  for (std::size_t index = 0; index < job.flows.size(); ++index) {
    const BareFlow& flow = job.flows[index];
    const auto [time, fair_time] = outcome.flows[index];
    table.rows.push_back({number(index),
                          number(flow.from),
                          number(flow.to),
                          {flow.size.value, Measure::bytes},
                          flow.via,
                          {time.value, Measure::seconds, time > fair_time * held_up_beyond ? Tone::bad : Tone::plain},
                          {fair_time.value, Measure::seconds},
                          {(flow.size / time).value, Measure::byte_rate}});
  }
  return table;
}

Section flows_section(Table table) {
  if (table.rows.size() <= most_shown_flows) return {"Flow by flow", {std::move(table)}};
  std::ranges::stable_sort(table.rows, std::greater{}, [](const std::vector<Cell>& row) { return row[5].value; });
  table.rows.resize(most_shown_flows);
  return {fmt::format("The last {} flows to finish", most_shown_flows),
          {std::move(table), Paragraph{"--csv and --json list every flow.", Tone::faint}}};
}

XyChart finish_curve(const FlowsResult& outcome, const std::string& name) {
  XyChart chart{
      "Flows finished against time", {"Time", Measure::seconds}, {"Flows finished", Measure::count}, {{name}}};
  std::vector<FlowFinish> flows = outcome.flows;
  std::ranges::sort(flows, {}, &FlowFinish::time);
  const std::size_t stride = flows.size() / 200 + 1;
  for (std::size_t index = (flows.size() - 1) % stride; index < flows.size(); index += stride) {
    chart.series[0].points.push_back({flows[index].time.value, static_cast<double>(index + 1), name});
  }
  return chart;
}

}  // namespace

WorkloadView view_outcome(const FlowsResult& outcome, const Result& result) {
  const auto& job = std::get<FlowsJob>(result.scenario.workload);
  const Bytes total{result.summary.amount};
  const Seconds first = std::ranges::min(outcome.flows, {}, &FlowFinish::time).time;
  double slowdown = 1;
  for (const FlowFinish& flow : outcome.flows) slowdown = std::max(slowdown, flow.time / flow.fair_time);
  WorkloadView view;
  view.job =
      fmt::format("{} of {} in all", format_counted(static_cast<int>(job.flows.size()), "flow"), format_bytes(total));
  if (job.window) view.job += ", each with a window of " + format_bytes(*job.window);
  view.verdict = fmt::format("The last flow finishes after {}.", format_duration(outcome.finish));
  view.figures = {
      {{"Last flow", "finish_s"}, {outcome.finish.value, Measure::seconds}, Figure::Best::lowest, true},
      {{"First flow", "first_finish_s"}, {first.value, Measure::seconds}, Figure::Best::lowest, true},
      {{"Mean rate, all together", "bytes_per_s"},
       {(total / outcome.finish).value, Measure::byte_rate},
       Figure::Best::highest},
      {{"Worst flow against its fair share", "worst_slowdown"},
       {fmt::format("{:.2f} times as long", slowdown), slowdown},
       Figure::Best::lowest},
  };
  view.key_figures = {{"Last flow", format_duration(outcome.finish), "until its last byte arrives"},
                      {"First flow", format_duration(first), "all start together"}};
  view.csv = flows_table(job, outcome);
  view.sections = {flows_section(*view.csv)};
  view.curves = {finish_curve(outcome, result.name())};
  return view;
}

}  // namespace rackcast
