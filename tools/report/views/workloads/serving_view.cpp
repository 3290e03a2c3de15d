#include <fmt/core.h>

#include <array>

#include "models/serving/weight_formats.hpp"
#include "scenarios/keys/names.hpp"
#include "tools/report/views/assumptions_view.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

const ServingJob& serving_job(const Result& result) { return std::get<ServingWorkload>(result.scenario.workload).job; }

std::string target_words(const LatencyTarget& target) {
  std::vector<std::string> limits;
  if (target.ttft) limits.push_back(format_duration(*target.ttft) + " to the first token");
  if (target.tpot) limits.push_back(format_duration(*target.tpot) + " a token");
  return fmt::format("{} ({})", join_words(limits), statistic_names().at(static_cast<std::size_t>(target.statistic)));
}

std::string load_words(const ServingOutcome& outcome) {
  const ServingLoad& load = outcome.served.load;
  if (outcome.load_searched) {
    return outcome.served.meets_target ? "under the highest load that meets the target" : "under the lightest load";
  }
  if (load.kind == LoadKind::closed_loop) return "for " + format_counted(load.concurrency, "client");
  if (load.kind == LoadKind::static_batch) return "in batches of " + format_count(load.concurrency);
  if (load.kind == LoadKind::poisson) return fmt::format("at {} requests a second", format_number(load.requests_per_s));
  return load.kind == LoadKind::offline ? "offline" : "for " + format_counted(load.requests, "recorded request");
}

std::string serving_verdict(const ServingOutcome& outcome, const ServingJob& job) {
  const ServingResult& served = outcome.served;
  std::string text = "It serves";
  if (served.overloaded) text = "It is overloaded, and serves";
  if (!served.memory.fits) text = "This plan does not fit in memory. If it did, it would serve";
  text += fmt::format(" {} output tokens a second", format_large(served.output_tokens_per_s));
  // An offline run's first tokens wait for the whole queue, so its latencies say little.
  if (served.load.kind != LoadKind::offline) {
    text += fmt::format(", with a mean {} to the first token", format_duration(served.ttft.mean));
    if (served.tpot.mean.value > 0) {
      text += fmt::format(" and {} for each later one", format_duration(served.tpot.mean));
    }
  }
  text += ".";
  if (!job.target) return text;
  text += fmt::format(" It {} the target of {}", served.meets_target ? "meets" : "misses", target_words(*job.target));
  if (const auto& highest = outcome.highest) {
    text += fmt::format("{} up to {}", served.meets_target ? "" : ", and would meet it",
                        highest->concurrency > 0 ? format_counted(highest->concurrency, "client")
                                                 : format_number(highest->requests_per_s) + " requests a second");
  }
  return text + ".";
}

std::vector<Figure> serving_figures(const ServingOutcome& outcome, const ServingJob& job,
                                    const std::string& processor) {
  using Best = Figure::Best;
  constexpr std::array limits{"compute", "HBM", "the network", "the host"};
  const ServingResult& served = outcome.served;
  const double gpus = served.plan.gpus();
  const double tokens = served.output_tokens_per_s;
  std::vector<Figure> figures{
      {{processors_heading(processor), "gpus"}, {gpus, Measure::count}},
      {{"Output tokens a second", "output_tokens_per_s"}, {tokens, Measure::number}, Best::highest, true}};
  const auto add = [&](Column column, Cell cell, Best best = Best::neither, bool headline = false) {
    figures.push_back({std::move(column), std::move(cell), best, headline});
  };
  if (outcome.low < outcome.high) {
    add_interval_figures(figures, {outcome.low, outcome.high}, Measure::number, "output_tokens", "per_s");
  }
  add({"For each " + processor, "output_tokens_per_gpu_s"}, {tokens / gpus, Measure::number}, Best::highest);
  add({"Requests a second", "requests_per_s"}, {served.requests_per_s, Measure::number}, Best::highest);
  const auto add_latency = [&](const std::string& heading, const std::string& key, const Latency& latency) {
    add({heading + ", mean", key + "_mean_s"}, {latency.mean.value, Measure::seconds}, Best::lowest);
    add({heading + ", p50", key + "_p50_s"}, {latency.p50.value, Measure::seconds}, Best::lowest);
    add({heading + ", p99", key + "_p99_s"}, {latency.p99.value, Measure::seconds}, Best::lowest, true);
  };
  add_latency("First token", "ttft", served.ttft);
  add_latency("Later token", "tpot", served.tpot);
  if (job.target) {
    add({"Meets the target", "meets_target"}, served.meets_target ? Cell("yes") : Cell("no", Tone::bad), Best::neither,
        true);
  }
  if (served.overloaded) add({"Overloaded", "overloaded"}, {"yes", Tone::bad}, Best::neither, true);
  add({"Mean batch", "mean_batch"}, {served.mean_batch, Measure::number});
  if (served.preemptions > 0) {
    add({"Preemptions", "preemptions"}, {static_cast<double>(served.preemptions), Measure::count});
  }
  if (job.speculation)
    add({"Tokens an iteration", "tokens_per_iteration"}, {served.tokens_per_iteration, Measure::number});
  if (served.prefix_hit > 0)
    add({"Prompt tokens cached", "prefix_hit"}, {served.prefix_hit, Measure::share}, Best::highest);
  for (const ServedPool& pool : served.pools) {
    add({capitalised(pool.role) + " pool busy", pool.role + "_busy_share"}, {pool.busy_share, Measure::share});
  }
  if (served.plan.split()) {
    add({"A cache's crossing", "cache_transfer_s"}, {served.cache_transfer.value, Measure::seconds}, Best::lowest);
  }
  add({"Bound by", "bound_by"}, limits.at(static_cast<std::size_t>(served.limit)));
  add({"Peak memory", "peak_bytes"}, peak_memory_cell(served.memory.peak(), served.memory.fits));
  add({"Plan", "plan"}, describe_plan(served.plan));
  return figures;
}

Section serving_memory_section(const ServingMemory& memory, const std::string& processor) {
  const StackedChart chart{fmt::format("{} in use, of {}{}", format_bytes(memory.peak()), format_bytes(memory.capacity),
                                       memory.fits ? "" : ": too much"),
                           Measure::bytes,
                           {"Weights", "Activations", "Cache in use", "Cache never used"},
                           {{"",
                             {memory.weights.value, memory.activations.value, memory.peak_cache.value,
                              (memory.cache - memory.peak_cache).value}}}};
  return {"Memory of the fullest " + processor, {chart}};
}

XyChart::Series frontier_series(const ServingOutcome& outcome, const Result& result) {
  XyChart::Series series{result.name()};
  for (const FrontierPoint& point : outcome.frontier) {
    series.points.push_back({point.user_tokens_per_s, usd_per_million_at(point, result),
                             format_counted(point.concurrency, "client") + " on " + describe_plan(point.plan)});
  }
  return series;
}

std::string weights_words(const ServingJob& job) {
  constexpr std::array formats{"bf16", "fp8", "int8", "fp4", "mxfp4", "int4"};
  if (job.weights == WeightSource::in_precision) return std::string(precision_name(job.precision));
  return job.weights == WeightSource::int4 ? "int4" : formats.at(static_cast<std::size_t>(main_format(job.model)));
}

std::vector<Cell> server_assumption(const ServingSoftware& software) {
  std::vector<Cell> row{
      "Software", fmt::format("{}, with at most {} requests and {} tokens an iteration, in {} of the memory",
                              software.base, format_count(software.max_batch), format_count(software.max_batch_tokens),
                              format_share(software.memory_utilization))};
  for (const ServerEntry& server : known_servers()) {
    if (server.usual.base == software.base) row.emplace_back(server.source);
  }
  return row;
}

}  // namespace

WorkloadView view_outcome(const ServingOutcome& outcome, const Result& result) {
  const ServingJob& job = serving_job(result);
  const ServingResult& served = outcome.served;
  const std::string processor = processor_noun(result.scenario.cluster);
  WorkloadView view;
  view.job = fmt::format("Serving {} in {}", job.model.name.empty() ? "a model" : job.model.name, weights_words(job));
  if (job.speculation) view.job += " with speculation";
  if (job.load.kind != LoadKind::arrivals) {
    view.job +=
        fmt::format(", {} tokens in and {} out,", format_count(job.input_tokens), format_count(job.output_tokens));
  }
  view.job += " " + load_words(outcome);
  view.verdict = serving_verdict(outcome, job);
  view.figures = serving_figures(outcome, job, processor);
  view.key_figures = {
      {"Output tokens a second", format_large(served.output_tokens_per_s), describe_plan(served.plan)},
      {"First token", format_duration(served.ttft.mean), "p99 " + format_duration(served.ttft.p99)},
      {"Each later token", format_duration(served.tpot.mean), "p99 " + format_duration(served.tpot.p99)}};
  view.sections = {serving_memory_section(served.memory, processor)};
  view.frontier = frontier_series(outcome, result);
  if (outcome.low < outcome.high) view.interval = {outcome.low, outcome.high};
  view.timeline = &served.timeline;
  view.timeline_title = "The iterations of one replica; gaps are idle";
  view.assumptions = {model_assumption(job.model), server_assumption(job.software)};
  return view;
}

}  // namespace rackcast
