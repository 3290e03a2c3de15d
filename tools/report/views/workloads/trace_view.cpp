#include "tools/report/views/workloads/trace_view.hpp"

#include <fmt/core.h>

#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

std::string compute_assumption(const ReplaySettings& replay, const Cluster& cluster) {
  std::string words = "As recorded";
  if (replay.recorded_on) {
    words = fmt::format("Rescaled from {} to {}; {} of it follows the matrix rate", replay.recorded_on->name,
                        cluster.node.gpu.name, format_share(replay.matrix_share));
  }
  return replay.compute_scale == 1 ? words : fmt::format("{}, times {:g}", words, replay.compute_scale);
}

}  // namespace

WorkloadView view_outcome(const ReplayResult& outcome, const Result& result) {
  const auto& workload = std::get<TraceWorkload>(result.scenario.workload);
  const std::string step = format_duration(outcome.step_time);
  WorkloadView view;
  view.job = fmt::format("The trace {}, on {}", workload.chakra.substr(workload.chakra.rfind('/') + 1),
                         format_counted(outcome.ranks, "rank"));
  view.verdict = fmt::format("The traced step takes {}.", step);
  view.figures = {
      {{"Ranks", "ranks"}, {static_cast<double>(outcome.ranks), Measure::count}},
      {{"Step time", "step_time_s"}, {outcome.step_time.value, Measure::seconds}, Figure::Best::lowest, true},
      {{"GPUs computing", "busy_share"}, {outcome.busy_share, Measure::share}, Figure::Best::highest, true},
  };
  view.key_figures = {{"Step time", step, "the GPUs compute for " + format_share(outcome.busy_share)}};
  view.timeline = &outcome.timeline;
  view.assumptions = {{"Compute", compute_assumption(workload.replay, result.scenario.cluster), "The trace"}};
  return view;
}

void add_trace_summary(Document& document, const TraceSummary& summary) {
  const auto count = [](std::int64_t number) { return Cell(format_count(number), static_cast<double>(number)); };
  document.verdict = fmt::format("A Chakra trace of {}, in {}.", format_counted(summary.nodes, "node"),
                                 format_counted(summary.files, "file"));
  document.reason = R"(Replay it as a workload: {"kind": "trace", "chakra": PREFIX}.)";
  document.add(Table{.columns = {{"", "figure"}, {"", "value"}},
                     .rows = {{"Schema", summary.version.empty() ? Cell("not given", Tone::faint) : summary.version},
                              {"Ranks", summary.ranks ? count(*summary.ranks) : Cell("not given", Tone::faint)},
                              {"Process groups", count(std::ssize(summary.groups))},
                              {"Data dependencies", count(summary.dependencies)},
                              {"Compute nodes", count(summary.compute_nodes)},
                              {"Their recorded time", {summary.compute_time.value, Measure::seconds}},
                              {"Host nodes", count(summary.host_nodes)},
                              {"Their recorded time", {summary.host_time.value, Measure::seconds}}}});
  if (summary.calls.empty()) return;
  Table calls{.columns = {{"Operation"}, {"Nodes"}, {"Input in all"}, {"Largest"}}};
  for (const TraceSummary::Calls& each : summary.calls) {
    calls.rows.push_back(
        {each.operation, count(each.count), {each.bytes.value, Measure::bytes}, {each.largest.value, Measure::bytes}});
  }
  document.section("Communication");
  document.add(std::move(calls));
}

Document export_view(const std::string& name, const std::string& prefix, const ExportedTrace& exported) {
  Document document{
      .title = name,
      .subtitle = fmt::format("One step of {}, with {}.", format_duration(exported.step_time), exported.plan),
      .warnings = exported.warnings};
  add_trace_summary(document, exported.summary);
  document.verdict = fmt::format("Wrote {0}.RANK.et for {1}, and {0}.groups.json: {2} in {3}.", prefix,
                                 format_counted(exported.summary.files, "rank"),
                                 format_counted(exported.summary.nodes, "node"), format_bytes(exported.size));
  return document;
}

}  // namespace rackcast
