#include <fmt/core.h>

#include <algorithm>

#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

// The columns and units of nccl-tests, so that the two can be laid side by side.
Table nccl_tests_table(const CollectiveResult& outcome) {
  const bool varies = std::ranges::any_of(outcome.points, [](const auto& p) { return p.slowest > p.fastest * 1.001; });
  Table table{.columns = {{"size (B)", "bytes"},
                          {"time (us)", "time_s"},
                          {"algbw (GB/s)", "algorithm_bytes_per_s"},
                          {"busbw (GB/s)", "bus_bytes_per_s"},
                          {"algorithm", "algorithm"},
                          {"protocol", "protocol"}}};
  if (varies) table.columns.insert(table.columns.end(), {{"best hash (us)", "fastest_s"}, {"worst (us)", "slowest_s"}});
  const auto time = [](Seconds value) { return Cell(fmt::format("{:.1f}", value.value * 1e6), value.value); };
  const auto rate = [](DataRate value) { return Cell(fmt::format("{:.2f}", value.value / 1e9), value.value); };
  for (const CollectivePoint& point : outcome.points) {
    auto& row = table.rows.emplace_back(std::vector<Cell>{{fmt::format("{:.0f}", point.size.value), point.size.value},
                                                          time(point.time),
                                                          rate(point.size / point.time),
                                                          rate(point.bus_rate),
                                                          std::string(algorithm_name(point.algorithm)),
                                                          std::string(protocol_name(point.protocol))});
    if (varies) row.insert(row.end(), {time(point.fastest), time(point.slowest)});
  }
  return table;
}

std::vector<XyChart> collective_curves(const CollectiveResult& outcome, const std::string& name) {
  const Axis size{"Buffer size", Measure::bytes, true};
  XyChart bandwidth{"Bus bandwidth against size", size, {"Bus bandwidth", Measure::byte_rate}, {{name}}};
  XyChart time{"Time against size", size, {"Time", Measure::seconds, true}, {{name}}};
  std::vector<CollectivePoint> points = outcome.points;
  // A logarithmic axis has no place for an empty buffer.
  std::erase_if(points, [](const CollectivePoint& point) { return point.size.value == 0; });
  std::ranges::stable_sort(points, [](const auto& a, const auto& b) { return a.size < b.size; });
  for (const CollectivePoint& point : points) {
    const std::string label =
        fmt::format("{}: {}, {}", name, algorithm_name(point.algorithm), protocol_name(point.protocol));
    bandwidth.series[0].points.push_back({point.size.value, point.bus_rate.value, label});
    time.series[0].points.push_back({point.size.value, point.time.value, label});
  }
  bandwidth.markers = {{"90% of peak", outcome.saturation_size.value}};
  return {bandwidth, time};
}

}  // namespace

WorkloadView view_outcome(const CollectiveResult& outcome, const Result& result) {
  const std::string operation(operation_name(std::get<CollectiveJob>(result.scenario.workload).operation));
  const std::string peak = format_rate(outcome.peak_bus_rate);
  const std::string saturation = format_bytes(outcome.saturation_size);
  const CollectivePoint& smallest =
      *std::ranges::min_element(outcome.points, [](const auto& a, const auto& b) { return a.size < b.size; });
  WorkloadView view;
  view.job = fmt::format("{} over {} on {}", operation, format_counted(outcome.ranks, "rank"),
                         format_counted(outcome.nodes, "node"));
  view.verdict = fmt::format("Bus bandwidth saturates at {}, and reaches 90% of that at {}.", peak, saturation);
  view.figures = {
      {{"Ranks", "ranks"}, {static_cast<double>(outcome.ranks), Measure::count}},
      {{"Peak bus bandwidth", "peak_bus_bytes_per_s"},
       {outcome.peak_bus_rate.value, Measure::byte_rate},
       Figure::Best::highest,
       true},
      {{"90% of it at", "saturation_bytes"},
       {outcome.saturation_size.value, Measure::bytes},
       Figure::Best::neither,
       true},
      {{"Smallest buffer", "smallest_time_s"}, {smallest.time.value, Measure::seconds}, Figure::Best::lowest, true},
      {{"All sizes once", "time_s"}, {result.summary.time.value, Measure::seconds}, Figure::Best::lowest},
  };
  view.key_figures = {{"Peak bus bandwidth", peak, "for very large buffers"},
                      {"Saturates at", saturation, "90% of the peak"},
                      {"Smallest buffer", format_duration(smallest.time), format_bytes(smallest.size)}};
  view.csv = nccl_tests_table(outcome);
  view.sections = {{"Size by size", {*view.csv}}};
  view.curves = collective_curves(outcome, result.name());
  return view;
}

}  // namespace rackcast
