#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "scenarios/io/paths.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_shown_jobs = 40;
constexpr std::size_t most_shown_speeds = 60;

Cell whole_cell(std::int64_t count) { return {format_count(count), static_cast<double>(count)}; }
Cell time_cell(Seconds time) { return {time.value, Measure::seconds}; }
Cell demand_cell(double demand) { return {fmt::format("{:.2f} times", demand), demand}; }

std::string size_words(const SizeClass& size) {
  return size.least_gpus == size.most_gpus ? format_count(size.most_gpus)
                                           : format_count(size.least_gpus) + " to " + format_count(size.most_gpus);
}

std::string queue_words(const QueueWorkload& queue, const QueueOutcome& outcome) {
  std::string words = format_counted(outcome.submitted, "job");
  if (queue.source == QueueWorkload::Source::file) words += " from " + path_stem(queue.file);
  if (queue.source == QueueWorkload::Source::mix)
    words += " drawn from " + (queue.mix_name.empty() ? "a mix" : queue.mix_name);
  if (queue.demand != 1) words += fmt::format(" at {:g} times their rate", queue.demand);
  return words + (queue.rules.policy == QueuePolicy::fifo ? ", first in, first out" : ", with backfill");
}

std::vector<Figure> queue_figures(const QueueOutcome& outcome, const Result& result) {
  using Best = Figure::Best;
  const QueueUsage& usage = outcome.usage;
  const WaitFigures& wait = outcome.waits.all;
  std::vector<Figure> figures{
      {{"Submission to end, mean", "turnaround_s"}, time_cell(result.summary.time), Best::lowest, true},
      {{"Mean wait", "mean_wait_s"}, time_cell(wait.mean), Best::lowest, true},
      {{"Median wait", "p50_wait_s"}, time_cell(wait.p50), Best::lowest},
      {{"Wait at p99", "p99_wait_s"}, time_cell(wait.p99), Best::lowest},
      {{"Mean run", "mean_run_s"}, time_cell(outcome.waits.mean_run), Best::lowest},
      {{"Until the last job ends", "span_s"}, time_cell(usage.span), Best::lowest},
      {{"Utilization until then", "utilization"}, {usage.shares.busy, Measure::share}}};
  const auto add = [&](Column column, Cell cell, Best best = Best::neither, bool headline = false) {
    figures.push_back({std::move(column), std::move(cell), best, headline});
  };
  if (usage.while_submitting) {
    add({"Utilization while jobs arrive", "utilization_while_submitting"},
        {usage.while_submitting->utilization, Measure::share});
  }
  add({"Stranded GPUs", "stranded_gpus"}, {usage.shares.stranded * outcome.gpus(), Measure::number}, Best::lowest);
  if (outcome.runaway && outcome.runaway->demand) {
    add({"Demand at which waits run away", "runaway_demand"}, demand_cell(*outcome.runaway->demand), Best::highest,
        true);
  }
  if (outcome.runaway) {
    add({"Utilization when jobs always wait", "runaway_utilization"}, {outcome.runaway->utilization, Measure::share});
  }
  if (std::get<QueueWorkload>(result.scenario.workload).failures) {
    add({"Node failures", "node_failures"}, whole_cell(outcome.node_failures), Best::lowest);
    add({"GPU-hours lost to them", "lost_gpu_hours"}, {outcome.lost_gpu_hours, Measure::number}, Best::lowest);
  }
  add({"Mean power", "mean_power_w"}, {(outcome.idle_power + usage.mean_power).value, Measure::watts}, Best::lowest);
  add({"Peak power", "peak_power_w"}, {(outcome.idle_power + usage.peak_power).value, Measure::watts}, Best::lowest);
  add({"Cost of a job", "usd_per_job"}, {usd_for_work(result), Measure::usd}, Best::lowest, true);
  add({"Jobs' GPU-hours a dollar", "gpu_hours_per_usd"}, {gpu_hours_per_usd(result), Measure::number}, Best::highest);
  if (const std::optional<double> most = most_gpu_hours_per_usd(result)) {
    add({"The same when jobs always wait", "runaway_gpu_hours_per_usd"}, {*most, Measure::number}, Best::highest);
  }
  return figures;
}

std::vector<XyChart> queue_curves(const QueueOutcome& outcome, const std::string& name) {
  const auto chart = [&](std::string title, Axis x, Axis y, XyChart::Style style) {
    return XyChart{std::move(title), std::move(x), std::move(y), {{name, {}, style}}};
  };
  const Axis wait{"Mean wait", Measure::seconds}, time{"Time", Measure::seconds};
  XyChart by_size =
      chart("Waits by the job's size", {"GPUs, up to", Measure::count, true}, wait, XyChart::Style::line_and_points);
  for (const SizeClass& size : outcome.waits.by_size) {
    by_size.series[0].points.push_back({1.0 * size.most_gpus, size.wait.mean.value, name});
  }
  XyChart power = chart("Power over time", time, {"Power", Measure::watts}, XyChart::Style::line);
  XyChart waiting = chart("Waiting jobs over time", time, {"Jobs", Measure::number}, XyChart::Style::line);
  for (const UsageSample& sample : outcome.usage.samples) {
    power.series[0].points.push_back({sample.time.value, (outcome.idle_power + sample.power).value, name});
    waiting.series[0].points.push_back({sample.time.value, sample.waiting_jobs, name});
  }
  std::vector<XyChart> curves{std::move(by_size), std::move(power), std::move(waiting)};
  if (outcome.load_curve.empty() || !outcome.runaway) return curves;
  XyChart by_load = chart("Waits against demand", {"Demand, as a multiple of this one", Measure::number}, wait,
                          XyChart::Style::line_and_points);
  for (const DemandPoint& point : outcome.load_curve) {
    by_load.series[0].points.push_back({point.demand, point.wait.mean.value, name});
  }
  by_load.markers = {{"Waits run away", outcome.runaway->demand, {}}};
  curves.push_back(std::move(by_load));
  return curves;
}

Section waits_section(const QueueOutcome& outcome) {
  Table table{.columns = {{"GPUs"}, {"Jobs"}, {"Mean wait"}, {"Median"}, {"At p99"}, {"Longest"}, {"Mean run"}}};
  const auto add = [&](std::string label, const WaitFigures& wait, Cell run) {
    table.rows.push_back({std::move(label), whole_cell(wait.jobs), time_cell(wait.mean), time_cell(wait.p50),
                          time_cell(wait.p99), time_cell(wait.longest), std::move(run)});
  };
  for (const SizeClass& size : outcome.waits.by_size) add(size_words(size), size.wait, time_cell(size.mean_run));
  add("All", outcome.waits.all, time_cell(outcome.waits.mean_run));
  if (outcome.history && outcome.history->wait) add("As recorded", *outcome.history->wait, {});
  return {"Waits", {std::move(table)}};
}

Section gpu_time_section(const QueueOutcome& outcome) {
  const GpuShares& shares = outcome.usage.shares;
  BarChart chart{.unit = Measure::share,
                 .bars = {{.label = "Running jobs", .value = shares.busy, .best = true},
                          {"Stranded on part-used nodes", shares.stranded},
                          {"Held for a waiting job", shares.held},
                          {"Idle, with no job waiting", shares.idle}}};
  if (shares.down > 0) chart.bars.push_back({"Under repair", shares.down});
  Section section{"Where the GPUs' time goes", {std::move(chart)}};
  if (outcome.groups.size() < 2) return section;
  Table table{.columns = {{"Group"}, {"GPUs"}, {"Jobs"}, {"Utilization"}}};
  for (const QueueOutcome::Group& group : outcome.groups) {
    table.rows.push_back(
        {group.name, whole_cell(group.gpus), whole_cell(group.jobs), {group.utilization, Measure::share}});
  }
  section.blocks.emplace_back(std::move(table));
  return section;
}

Section speeds_section(const QueueOutcome& outcome) {
  Table table{.columns = {{"Work"}, {"On"}, {"GPUs"}, {"Switches or domains"}, {"Neighbours' load"}, {"Speed"}}};
  for (const JobSpeed& each : std::span(outcome.speeds).first(std::min(outcome.speeds.size(), most_shown_speeds))) {
    table.rows.push_back({each.work,
                          each.group,
                          whole_cell(each.shape.gpus),
                          whole_cell(each.shape.blocks),
                          {each.shape.crowding / 10.0, Measure::share},
                          {each.speed, Measure::number}});
  }
  return {
      "How fast the jobs run",
      {std::move(table),
       Paragraph{"At a speed of 1, a job takes its stated duration. --json lists every shape of job, with its plan.",
                 Tone::faint}}};
}

Section jobs_section(const QueueOutcome& outcome) {
  constexpr std::array remarks{"cannot run", "", "stopped at its limit", "given up"};
  Table table{.columns = {{"Job"}, {"GPUs"}, {"Submitted"}, {"Starts"}, {"Ends"}, {}}};
  for (std::size_t index = 0; index < outcome.runs.size(); ++index) {
    const JobRun& run = outcome.runs[index];
    const bool ran = run.fate != JobRun::Fate::cannot_run;
    table.rows.push_back({whole_cell(static_cast<std::int64_t>(index)),
                          whole_cell(outcome.jobs[index].gpus),
                          time_cell(outcome.jobs[index].submit),
                          ran ? time_cell(run.start) : Cell(),
                          ran ? time_cell(run.end) : Cell(),
                          {remarks.at(static_cast<std::size_t>(run.fate)), Tone::bad}});
  }
  return {"Job by job", {std::move(table)}};
}

}  // namespace

WorkloadView view_outcome(const QueueOutcome& outcome, const Result& result) {
  const WaitFigures& wait = outcome.waits.all;
  const std::string busy = format_share(outcome.usage.shares.busy);
  WorkloadView view;
  view.job = queue_words(std::get<QueueWorkload>(result.scenario.workload), outcome);
  view.verdict = wait.longest.value > 0 ? fmt::format("Jobs wait {} on average, and the GPUs are busy {} of the time.",
                                                      format_duration(wait.mean), busy)
                                        : fmt::format("No job waits, and the GPUs are busy {} of the time.", busy);
  view.figures = queue_figures(outcome, result);
  view.key_figures = {
      {"Mean wait", format_duration(wait.mean), "and " + format_duration(wait.p99) + " at p99"},
      {"Utilization", busy, format_share(outcome.usage.shares.stranded) + " more is stranded"},
      {"A job", format_usd(usd_for_work(result)), format_number(gpu_hours_per_usd(result)) + " GPU-hours a dollar"}};
  if (outcome.runaway && outcome.runaway->demand && !outcome.load_curve.empty()) {
    view.verdict +=
        fmt::format(" Waits grow without limit at {} this demand.", demand_cell(*outcome.runaway->demand).text);
  }
  view.curves = queue_curves(outcome, result.name());
  view.sections = {waits_section(outcome), gpu_time_section(outcome)};
  if (!outcome.speeds.empty()) view.sections.push_back(speeds_section(outcome));
  if (!outcome.runs.empty() && outcome.runs.size() <= most_shown_jobs) view.sections.push_back(jobs_section(outcome));
  view.assumptions = {{"Queue", "Jobs are served in order of submission, with no priorities, quotas or preemption",
                       "docs/job-queues.md"}};
  return view;
}

}  // namespace rackcast
