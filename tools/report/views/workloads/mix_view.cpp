#include "tools/report/views/workloads/mix_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/keys/names.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

std::span<const JobResult> jobs_in(const Result& result) { return kind_of(result.scenario).jobs(result); }

// "3 x 128": the copies, and the GPUs of each.
std::string copies_words(const Result& job) {
  const Summary& summary = job.summary;
  int gpus = summary.use.gpus > 0 ? summary.use.gpus : summary.use.cluster.gpus();
  for (const PoolUse& pool : summary.other_pools) gpus += pool.gpus;
  return (summary.copies > 1 ? format_count(summary.copies) + " x " : "") + format_count(gpus);
}

// Of all its copies.
std::string job_pace_words(const Result& job) {
  const Summary& summary = job.summary;
  if (summary.output.per_second == 0) return format_duration(summary.time) + " a " + summary.work;
  return fmt::format("{} {}/s", format_large(summary.output.per_second * summary.copies), summary.output.unit);
}

Cell job_price_cell(const Result& job) {
  const CostResult& cost = job.economics.cost;
  return cost.usd_per_million ? Cell(*cost.usd_per_million, Measure::usd) : Cell();
}

// The plan, or why the job is not done as asked.
Cell job_plan_cell(const JobResult& job) {
  if (!job.result) return {"It cannot run: " + job.refusal.problem, Tone::bad};
  const Summary& summary = job.result->summary;
  if (summary.fits && summary.shortfall.empty()) return summary.plan;
  return {fmt::format("It {}. {}", summary.fits ? summary.shortfall : "does not fit in memory", summary.plan),
          Tone::bad};
}

Table table_of_jobs(const Result& result) {
  const std::span<const JobResult> jobs = jobs_in(result);
  Seconds all;
  for (const JobResult& job : jobs) all += job.time;
  Table table{.columns = {{"Job"},
                          {"Share"},
                          {"Of the hours"},
                          {processors_heading(processor_noun(result.scenario.cluster))},
                          {"While healthy"},
                          {"Goodput"},
                          {"Cost of 1M"}}};
  for (const JobResult& job : jobs) {
    auto& row = table.rows.emplace_back(std::vector<Cell>{job.name, {job.share, Measure::share}});
    if (!job.result) continue;
    row.insert(row.end(), {{job.time / all, Measure::share},
                           copies_words(*job.result),
                           job_pace_words(*job.result),
                           {job.result->economics.goodput, Measure::share},
                           job_price_cell(*job.result)});
  }
  return table;
}

Table table_of_plans(const Result& result) {
  Table table{.columns = {{"Job"}, {"What it is"}, {"Plan"}}};
  for (const JobResult& job : jobs_in(result)) {
    table.rows.push_back({job.name, job.result ? view_result(*job.result).job : "", job_plan_cell(job)});
  }
  return table;
}

std::string mix_words(std::span<const JobResult> jobs) {
  std::vector<std::string> words;
  for (const JobResult& job : jobs) words.push_back(fmt::format("{:.3g}% {}", 100 * job.share, job.name));
  return "A mix of " + join_words(words);
}

// A year of use, in each job's own measure.
std::string mix_verdict(const Result& result) {
  Seconds all;
  for (const JobResult& job : jobs_in(result)) all += job.time;
  const double year = hours_per_year * result.economics.cost.settings.utilization;
  std::vector<std::string> words;
  for (const JobResult& job : jobs_in(result)) {
    if (job.time.value == 0) continue;
    const EconomicsResult& own = job.result->economics;
    const double spent = result.economics.cost.usd_per_hour == 0 ? 0 : job.usd * year / (all / hours(1));
    words.push_back(own.cost.usd_per_million.value_or(0) > 0
                        ? fmt::format("{} {} of {}", format_large(spent / *own.cost.usd_per_million * 1e6),
                                      own.output.unit, job.name)
                        : fmt::format("{} hours of {}", format_number(year * (job.time / all)), job.name));
  }
  const std::string& shortfall = result.summary.shortfall;
  return fmt::format("{}In a year it does {}.", shortfall.empty() ? "" : "This cluster " + shortfall + ". ",
                     join_words(words));
}

Paragraph unit_of_mix(const std::string& first) {
  return {fmt::format("A unit is the work that one dollar buys on {}, when that dollar is split among the jobs by "
                      "their shares. The times are for a million units.",
                      first.empty() ? "this cluster" : first),
          Tone::faint};
}

const JobResult* job_called(const Result& result, const std::string& name) {
  const std::span<const JobResult> jobs = jobs_in(result);
  const auto found = std::ranges::find(jobs, name, &JobResult::name);
  return found == jobs.end() ? nullptr : &*found;
}

// One job on every variant.
Table job_on_variants(std::span<const Result> results, const JobResult& first) {
  Table table{
      .title = fmt::format("{}, {} of the spending", first.name, format_share(first.share)),
      .columns = {{""}, {processors_heading(processor_noun(results))}, {"While healthy"}, {"Cost of 1M"}, {"Plan"}}};
  std::optional<double> least;
  for (const Result& result : results) {
    const JobResult* job = job_called(result, first.name);
    if (job == nullptr) continue;
    auto& row = table.rows.emplace_back(std::vector<Cell>{result.name(), {}, {}, {}, job_plan_cell(*job)});
    if (!job->result) continue;
    row[1] = copies_words(*job->result);
    row[2] = job_pace_words(*job->result);
    row[3] = job_price_cell(*job->result);
    if (row[3].value && row[4].tone != Tone::bad) least = std::min(*row[3].value, least.value_or(*row[3].value));
  }
  for (std::vector<Cell>& row : table.rows) {
    if (least && row[3].value == least) row[3].tone = Tone::good;
  }
  if (std::ranges::all_of(table.rows, [](const std::vector<Cell>& row) { return row.back().text.empty(); })) {
    table.columns.pop_back();
    for (std::vector<Cell>& row : table.rows) row.pop_back();
  }
  return table;
}

}  // namespace

WorkloadView view_outcome(const MixOutcome& outcome, const Result& result) {
  WorkloadView view{mix_words(outcome.jobs), mix_verdict(result)};
  int gpus = 0;
  for (const ClusterGroup& group : groups_of(result.scenario)) gpus += group.gpus();
  const double rate = result.summary.output.per_second;
  view.figures = {{{processors_heading(processor_noun(result.scenario.cluster)), "gpus"}, {1.0 * gpus, Measure::count}},
                  {{"Units a second", "units_per_s"}, {rate, Measure::number}, Figure::Best::highest, true},
                  {{"Goodput", "goodput"}, {result.economics.goodput, Measure::share}, Figure::Best::highest}};
  for (const JobResult& job : outcome.jobs) {
    if (!job.result) continue;
    view.figures.push_back(csv_figure(job.name + "_cost_usd", {job.usd, Measure::usd}));
    view.figures.push_back(csv_figure(job.name + "_time_s", {job.time.value, Measure::seconds}));
    WorkloadView own = view_result(*job.result);
    view.assumptions.insert(view.assumptions.end(), own.assumptions.begin(), own.assumptions.end());
    if (own.timeline == nullptr || own.timeline->tracks.empty()) continue;
    view.timeline = own.timeline;
    view.timeline_title = own.timeline_title.empty()
                              ? fmt::format("One {} of {}; gaps are waiting", job.result->summary.work, job.name)
                              : job.name + ": " + own.timeline_title;
  }
  view.sections = {{"Job by job", {table_of_jobs(result), table_of_plans(result), unit_of_mix(outcome.measured_by)}}};
  return view;
}

void add_jobs(Document& document, const Result& result) {
  if (jobs_in(result).empty()) return;
  document.section("The winner, job by job").blocks = view_result(result).sections.front().blocks;
}

void add_jobs_comparison(Document& document, std::span<const Result> results) {
  if (jobs_in(results.front()).empty()) return;
  StackedChart chart{"What a million units cost", Measure::usd};
  for (const Result& result : results) {
    chart.stacks.push_back({result.name(), std::vector<double>(chart.parts.size())});
    for (const JobResult& job : jobs_in(result)) chart.add(job.name, job.usd);
  }
  const std::string& first = std::get<MixOutcome>(results.front().outcome).measured_by;
  document.section("Job by job");
  document.add(std::move(chart));
  document.add(unit_of_mix(first.empty() ? results.front().name() : first));
  for (const JobResult& job : jobs_in(results.front())) document.add(job_on_variants(results, job));
}

}  // namespace rackcast
