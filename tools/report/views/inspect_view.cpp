#include "tools/report/views/inspect_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "models/queue/waits.hpp"
#include "scenarios/keys/names.hpp"
#include "tools/report/views/cluster_file_view.hpp"
#include "tools/report/views/jobs/job_view.hpp"
#include "tools/report/views/workloads/trace_view.hpp"

namespace rackcast {
namespace {

constexpr std::size_t longest_inspected_table = 12;

Table inspected_facts() { return {.columns = {{"", "figure"}, {"", "value"}}}; }

Cell inspected_count(std::int64_t count) { return {format_count(count), static_cast<double>(count)}; }
Cell inspected_count_if_known(std::int64_t count) {
  return count > 0 ? inspected_count(count) : Cell("unknown", Tone::faint);
}

Cell figure_if_known(double value, Measure unit) {
  return value > 0 ? Cell(value, unit) : Cell("unknown", Tone::faint);
}

std::string words_or(const std::string& words, const char* otherwise) { return words.empty() ? otherwise : words; }

void add_scenario_part(Document& document, const char* title, const char* key, const Json& keys) {
  document.add(
      CodeBlock{title, fmt::format("\"{}\": {}", key, keys.dump(2, ' ', false, Json::error_handler_t::replace))});
}

std::string describe_measured_run(const CollectiveRun& run) {
  std::string words = words_or(run.operation, "an unnamed collective");
  if (run.operation_inferred) words += " (inferred)";
  if (run.ranks > 0) words += " on " + format_counted(run.ranks, "rank");
  if (run.nodes > 0) words += " in " + format_counted(run.nodes, "node");
  return words;
}

DataRate peak_measured_rate(const CollectiveRun& run) {
  return std::ranges::max_element(run.points, {}, &MeasuredPoint::bus_rate)->bus_rate;
}

// A summary, a chart, and every point for --csv.
void add_measured_runs(Document& document, const std::vector<CollectiveRun>& runs) {
  Table summary{.columns = {{"Operation"}, {"Ranks"}, {"Nodes"}, {"Rows"}, {"Largest size"}, {"Peak bus rate"}}};
  Table points{.columns = {{"operation"}, {"ranks"}, {"nodes"}, {"bytes"}, {"time_s"}, {"bus_bytes_per_s"}}};
  XyChart chart{
      .title = "Bus bandwidth", .x = {"Size", Measure::bytes, true}, .y = {"Bus bandwidth", Measure::byte_rate}};
  for (const CollectiveRun& run : runs) {
    const Bytes largest = std::ranges::max_element(run.points, {}, &MeasuredPoint::size)->size;
    summary.rows.push_back({words_or(run.operation, "unknown"),
                            inspected_count_if_known(run.ranks),
                            inspected_count_if_known(run.nodes),
                            inspected_count(std::ssize(run.points)),
                            {largest.value, Measure::bytes},
                            {peak_measured_rate(run).value, Measure::byte_rate}});
    for (const MeasuredPoint& point : run.points) {
      points.rows.push_back({run.operation,
                             inspected_count_if_known(run.ranks),
                             inspected_count_if_known(run.nodes),
                             {point.size.value, Measure::bytes},
                             {point.time.value, Measure::seconds},
                             {point.bus_rate.value, Measure::byte_rate}});
    }
    chart.series.push_back({describe_measured_run(run)});
    for (const MeasuredPoint& point : run.curve()) {
      chart.series.back().points.push_back({point.size.value, point.bus_rate.value});
    }
  }
  if (runs.size() > 1) document.add(std::move(summary));
  document.add(std::move(chart));
  document.csv = std::move(points);
}

void show_inspected(Document& document, const CollectiveLog& log) {
  const CollectiveRun& first = log.runs.front();
  document.verdict = log.runs.size() > 1
                         ? fmt::format("nccl-tests output with {} tests.", log.runs.size())
                         : fmt::format("nccl-tests output: {}, reaching a bus bandwidth of {}.",
                                       describe_measured_run(first), format_rate(peak_measured_rate(first)));
  document.subtitle = first.gpu;
  if (!log.nccl_version.empty()) document.subtitle += (first.gpu.empty() ? "NCCL " : ", NCCL ") + log.nccl_version;
  add_measured_runs(document, log.runs);
  if (log.runs.size() > 1) return;
  Table table{.columns = {{"Size"}, {"Time"}, {"Bus bandwidth"}}};
  for (const MeasuredPoint& point : first.points) {
    if (point.size.value == 0) continue;
    table.rows.push_back({{point.size.value, Measure::bytes, point.wrong_values ? Tone::bad : Tone::plain},
                          {point.time.value, Measure::seconds},
                          {point.bus_rate.value, Measure::byte_rate}});
  }
  document.add(std::move(table));
}

const char* describe_joining(const NodeTopology& topology) {
  if (!topology.scale_up) return "";
  switch (*topology.scale_up) {
    case ScaleUpKind::nvswitch:
      return " on NVLink switches";
    case ScaleUpKind::mesh:
      return " in an NVLink mesh";
    case ScaleUpKind::cube_mesh:
      return " in an NVLink cube mesh";
    case ScaleUpKind::pairs:
      return " in NVLink pairs";
    case ScaleUpKind::pcie:
      break;
  }
  return " joined only by PCIe";
}

void show_inspected(Document& document, const NodeTopology& topology) {
  document.verdict = fmt::format("A node of {}{}, with {}.", format_counted(topology.gpus, "GPU"),
                                 describe_joining(topology), format_counted(topology.nics, "NIC"));
  Table facts = inspected_facts();
  facts.rows.push_back({"GPUs", format_count(topology.gpus)});
  if (topology.gpus > 1) facts.rows.push_back({"Paths between GPUs", join_words(topology.gpu_links)});
  facts.rows.push_back({"NICs", format_count(topology.nics)});
  if (topology.nics > 0) facts.rows.push_back({"NICs on a GPU's PCIe switch", format_count(topology.nics_beside_gpus)});
  document.add(std::move(facts));
  add_scenario_part(document, "For a scenario's cluster", "node", node_keys(topology));
  document.add(
      Paragraph{"The matrix names neither the GPU nor the NICs' rate: \"gpu\" is a guess from its links, so check "
                "it, and add \"nic_rate\". \"nics\" counts at most one for each GPU.",
                Tone::faint});
}

void show_inspected(Document& document, const TrainingLog& log) {
  document.verdict =
      fmt::format("A {} log: a step takes {} (the median after warm-up).", log.trainer, format_duration(log.step_time));
  document.subtitle = log.job.gpu;
  Table facts = inspected_facts();
  facts.rows.push_back({"Step time", {log.step_time.value, Measure::seconds}});
  facts.rows.push_back({"First timed step", {log.steps.front().time.value, Measure::seconds}});
  facts.rows.push_back({"Timed steps", inspected_count(std::ssize(log.steps))});
  facts.rows.push_back({"GPUs", inspected_count_if_known(log.job.gpus)});
  if (const double tokens = 1.0 * log.job.global_batch * log.job.sequence_length; tokens > 0) {
    facts.rows.push_back({"Tokens a second", {tokens / log.step_time.value, Measure::number}});
  }
  if (log.peak_memory.value > 0) facts.rows.push_back({"Peak memory", {log.peak_memory.value, Measure::bytes}});
  document.add(std::move(facts));
  XyChart chart{
      .title = "Step time", .x = {"Step", Measure::count}, .y = {"Time", Measure::seconds}, .series = {{"Step time"}}};
  for (std::size_t i = 0; i < log.steps.size(); i += 1 + log.steps.size() / 500) {
    chart.series[0].points.push_back({static_cast<double>(log.steps[i].step), log.steps[i].time.value});
  }
  document.add(std::move(chart));
  add_scenario_part(document, "What the log says of the job", "workload", stated_workload(log.job.statements));
  add_job_caveats(document, log.job.statements);
}

void show_inspected(Document& document, const InspectedJob& job) { show_job_file(document, job); }

void show_inspected(Document& document, const ProfilerTrace& trace) {
  document.verdict = fmt::format("A PyTorch profiler trace: a step takes {}.", format_duration(trace.step_time));
  document.reason =
      fmt::format("Of {} on the GPU, {} was idle and {} waited on communication alone.", format_duration(trace.span),
                  format_duration(trace.idle), format_duration(trace.exposed_communication));
  document.subtitle = trace.gpu;
  Table classes{.columns = {{"Kernels", "class"}, {"Launches", "launches"}, {"Time a step", "time_s"}}};
  for (const KernelClassTime& each : trace.classes) {
    classes.rows.push_back(
        {each.name, inspected_count(each.kernels), {each.time.value / std::max(1, trace.steps), Measure::seconds}});
  }
  document.add(std::move(classes));

  Table calls{.title = "The collectives that took longest",
              .columns = {{"Operation"}, {"Size"}, {"Ranks"}, {"Calls"}, {"Fastest"}, {"Median"}}};
  for (const TracedCollective& each : trace.collectives) {
    if (calls.rows.size() == longest_inspected_table) break;
    calls.rows.push_back({each.operation,
                          figure_if_known(each.size.value, Measure::bytes),
                          inspected_count_if_known(each.ranks),
                          inspected_count(each.calls),
                          {each.fastest.value, Measure::seconds},
                          {each.median.value, Measure::seconds}});
  }
  if (!calls.rows.empty()) document.add(std::move(calls));

  Table products{.title = "The products that took longest",
                 .columns = {{"Batch x m x n x k"}, {"Precision"}, {"Calls"}, {"Median"}, {"Rate"}}};
  for (const auto& [timing, batch, count] : trace.products) {
    if (products.rows.size() == longest_inspected_table) break;
    const FlopRate rate = timing.flops() * static_cast<double>(batch) / timing.time;
    products.rows.push_back({fmt::format("{} x {} x {} x {}", batch, timing.m, timing.n, timing.k),
                             std::string(precision_name(timing.precision)),
                             inspected_count(count),
                             {timing.time.value, Measure::seconds},
                             {format_flop_rate(rate), rate.value}});
  }
  if (!products.rows.empty()) document.add(std::move(products));
}

// The best rate of each kind of kernel.
Table best_kernel_rates(const std::vector<KernelTiming>& kernels) {
  std::map<std::string, Cell> best;
  for (const KernelTiming& each : kernels) {
    std::string name = each.kernel + " " + each.backend;
    if (each.kind == KernelTiming::Kind::gemm) {
      const bool burst = each.run_for.value > 0 && each.run_for.value < 0.5;
      name = fmt::format("{} products, {}", precision_name(each.precision), burst ? "burst" : "sustained");
    }
    const bool streams = each.kind == KernelTiming::Kind::streaming;
    if (streams) name += each.bytes_moved < mebibytes(256) ? "of small arrays" : "of large arrays";
    const double rate = (streams ? each.bytes_moved.value : each.flops().value) / each.time.value;
    if (rate > best[name].value.value_or(0)) best[name] = {rate, streams ? Measure::byte_rate : Measure::flop_rate};
  }
  Table table{.columns = {{"Kernel", "kernel"}, {"Best rate", "rate_per_s"}}};
  for (const auto& [name, rate] : best) table.rows.push_back({name, rate});
  return table;
}

void show_inspected(Document& document, const KitOutput& kit) {
  document.verdict = fmt::format("rackcast-measure output from {} in {}: {} and {}.", format_counted(kit.ranks, "rank"),
                                 format_counted(kit.nodes, "node"), format_counted(std::ssize(kit.kernels), "kernel"),
                                 format_counted(std::ssize(kit.collectives), "collective"));
  if (!kit.kernels.empty()) document.add(best_kernel_rates(kit.kernels));
  Table gpus{.columns = {{"Rank"}, {"GPU"}, {"Sustained"}, {"Power limit"}, {"Throttled by"}}};
  for (const KitOutput::Device& gpu : kit.gpus) {
    gpus.rows.push_back(
        {inspected_count(gpu.rank), gpu.name, figure_if_known(gpu.load.sustained_rate.value, Measure::flop_rate),
         figure_if_known(gpu.power_limit.value, Measure::watts), join_words(gpu.load.throttle_reasons)});
  }
  if (!gpus.rows.empty()) document.add(std::move(gpus));
  std::vector<CollectiveRun> runs(kit.collectives.size());
  std::ranges::transform(kit.collectives, runs.begin(), &KitOutput::Collective::run);
  if (!runs.empty()) add_measured_runs(document, runs);
  if (!kit.notes.empty()) document.add(BulletList{kit.notes});
}

void show_inspected(Document& document, const Transformer& model) {
  const double total = total_parameters(model), active = active_parameters(model);
  document.verdict = fmt::format(
      "A model of {} parameters{}. It has {}.", format_large(total),
      active < total ? fmt::format(", {} of them active for a token", format_large(active)) : "", word_layers(model));
  document.subtitle = model.name;
  Table facts = inspected_facts();
  facts.rows.push_back({"Parameters", {total, Measure::count}});
  facts.rows.push_back({"Active parameters", {active, Measure::count}});
  facts.rows.push_back(
      {"KV cache a token (bf16)", {kv_bytes_per_token(model, bytes_per_value(Precision::bf16)).value, Measure::bytes}});
  if (const Bytes state = state_bytes_per_sequence(model); state.value > 0) {
    facts.rows.push_back({"Recurrent state a sequence", {state.value, Measure::bytes}});
  }
  document.add(std::move(facts));
  add_scenario_part(document, "For a scenario's workload (or name the file there)", "model", model_keys(model));
}

void show_inspected(Document& document, const ClusterFile& file) { show_cluster_file(document, file); }

void show_inspected(Document& document, const MeasurementLines& lines) {
  document.verdict = fmt::format("Measurements: {} of runs and {}.", format_counted(lines.records, "record"),
                                 format_counted(std::ssize(lines.kernels), "kernel timing"));
  document.reason = "rackcast validate compares them with predictions, and rackcast calibrate fits a profile to them.";
  if (!lines.kernels.empty()) document.add(best_kernel_rates(lines.kernels));
}

void show_inspected(Document& document, const TraceSummary& trace) { add_trace_summary(document, trace); }

void show_inspected(Document& document, const RequestTrace& trace) {
  const RequestTotals totals = totals_of(trace);
  const Seconds span = trace.arrivals.back().at;
  const std::int64_t requests = std::ssize(trace.arrivals);
  document.verdict = fmt::format("A trace of {} over {}.", format_counted(requests, "request"), format_duration(span));
  document.reason = R"(To serve it, give a serving workload "load": {"kind": "arrivals", "arrivals": FILE}.)";
  Table facts = inspected_facts();
  if (span.value > 0) {
    facts.rows.push_back({"Requests a second", {static_cast<double>(requests) / span.value, Measure::number}});
  }
  facts.rows.push_back({"Tokens of a mean prompt", {totals.mean_input, Measure::count}});
  facts.rows.push_back({"Of the longest prompt", inspected_count(totals.longest_input)});
  facts.rows.push_back({"Tokens of a mean answer", {totals.mean_output, Measure::count}});
  facts.rows.push_back({"Of the longest answer", inspected_count(totals.longest_output)});
  facts.rows.push_back({"Rows with no output", inspected_count(totals.without_output)});
  if (trace.block_tokens > 0) {
    facts.rows.push_back({"Tokens of a hashed block", inspected_count(trace.block_tokens)});
    facts.rows.push_back({"Prompt tokens that an earlier request had", {totals.repeated_share, Measure::share}});
  }
  document.add(std::move(facts));
}

void show_inspected(Document& document, const JobTrace& trace) {
  const auto [first, last] = std::ranges::minmax(trace.jobs, {}, &QueuedJob::submit);
  document.verdict =
      fmt::format("A history of {} and {} GPU-hours, submitted over {}.", format_counted(std::ssize(trace.jobs), "job"),
                  format_number(trace.gpu_hours()), format_duration(last.submit - first.submit));
  document.reason = R"(To replay it, name the file in a scenario's "workload": {"kind": "queue", "jobs": FILE}.)";
  Table facts = inspected_facts();
  facts.rows = {{"Jobs", inspected_count(std::ssize(trace.jobs))},
                {"Of which without GPUs", inspected_count(std::ranges::count(trace.jobs, 0, &QueuedJob::gpus))},
                {"Left out", inspected_count(trace.left_out())},
                {"GPU-hours", {trace.gpu_hours(), Measure::number}},
                {"GPUs of the largest job", inspected_count(std::ranges::max(trace.jobs, {}, &QueuedJob::gpus).gpus)}};
  if (!trace.waits.empty()) {
    const WaitFigures wait = wait_figures(trace.waits);
    facts.rows.push_back({"Mean wait", {wait.mean.value, Measure::seconds}});
    facts.rows.push_back({"Median wait", {wait.p50.value, Measure::seconds}});
  }
  document.add(std::move(facts));
}

void show_inspected(Document& document, const OwnFile& file) {
  const bool scenario = file.kind == OwnFile::scenario;
  document.verdict = scenario ? "A Rackcast scenario." : "A Rackcast profile.";
  document.reason =
      scenario ? "rackcast run checks and simulates it." : "Apply it with --profile, or as a cluster's profile.";
}

}  // namespace

Document inspect_view(const Inspection& inspection) {
  Document document{.title = inspection.file, .warnings = inspection.warnings};
  std::visit([&](const auto& content) { show_inspected(document, content); }, inspection.content);
  return document;
}

}  // namespace rackcast
