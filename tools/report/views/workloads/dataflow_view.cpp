#include <fmt/core.h>

#include "scenarios/catalog/catalog.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

std::vector<Figure> dataflow_figures(const DataflowResult& outcome, const DataflowJob& job) {
  const auto latency = [&](Seconds ItemLatency::* which) {
    return outcome.latency ? Cell((*outcome.latency.*which).value, Measure::seconds) : Cell("overloaded", Tone::bad);
  };
  const auto rate = [](double items_per_s) { return Cell(format_large(items_per_s), items_per_s); };
  const DataflowResult::Step& binding = outcome.steps[outcome.binding];
  std::vector<Figure> figures;
  std::string pools;
  for (const auto& [name, pool] : job.pools) {
    pools += fmt::format("{}{}: {}", pools.empty() ? "" : "; ", name, describe_nodes(pool.cluster));
  }
  if (!pools.empty()) figures.push_back({{"Further pools", "pools"}, pools});
  figures.push_back({{"Items a second", "items_per_s"}, rate(outcome.items_per_s), Figure::Best::highest, true});
  if (outcome.offered_items_per_s) {
    figures.push_back({{"At most", "capacity_items_per_s"}, rate(outcome.capacity_items_per_s), Figure::Best::highest});
  }
  figures.insert(
      figures.end(),
      {{{"Mean latency", "latency_mean_s"}, latency(&ItemLatency::mean), Figure::Best::lowest},
       {{"Latency, p50", "latency_p50_s"}, latency(&ItemLatency::p50), Figure::Best::lowest},
       {{"Latency, p99", "latency_p99_s"}, latency(&ItemLatency::p99), Figure::Best::lowest, true},
       {{"Binding stage", "binding_stage"}, binding.stage, Figure::Best::neither, true},
       {{"Bound by", "binding_limit"}, binding.limit.empty() ? step_kind_name(binding.kind) : binding.limit}});
  return figures;
}

Section dataflow_steps(const DataflowResult& outcome) {
  Table table{.columns = {{"Stage"}, {"Step"}, {"Most a second"}, {"Busy"}, {"Batch"}, {"Waiting"}, {"Service"}}};
  for (const DataflowResult::Step& step : outcome.steps) {
    const Tone tone = &step == &outcome.steps[outcome.binding] ? Tone::strong : Tone::plain;
    table.rows.push_back({{step.stage, tone},
                          {step_kind_name(step.kind), tone},
                          {format_large(step.capacity_items_per_s), step.capacity_items_per_s},
                          {step.utilization, Measure::share},
                          {step.mean_batch, Measure::number}});
    if (outcome.overloaded) continue;
    table.rows.back().insert(table.rows.back().end(),
                             {{step.waiting.value, Measure::seconds}, {step.service.value, Measure::seconds}});
  }
  if (outcome.overloaded) table.columns.resize(table.rows.front().size());
  return {"An item's way", {std::move(table)}};
}

Section dataflow_resources(const DataflowResult& outcome) {
  BarChart chart{.unit = Measure::share};
  for (const DataflowResult::Resource& resource : outcome.resources) {
    chart.bars.push_back({.label = capitalised(resource.name),
                          .value = resource.utilization,
                          .best = resource.name == outcome.steps[outcome.binding].resource});
  }
  return {"How busy each resource is", {std::move(chart)}};
}

std::vector<Cell> stage_assumption(const DataflowStage& stage) {
  const CatalogEntry* entry = find_in_catalog("stages", stage.name);
  if (entry == nullptr || stage.service_time || stage.items_per_s) return {"Stage", stage.name, "The scenario"};
  return {"Stage", stage.name + ": " + entry->description, entry->source};
}

}  // namespace

WorkloadView view_outcome(const DataflowResult& outcome, const Result& result) {
  const auto& job = std::get<DataflowJob>(result.scenario.workload);
  const std::string rate = format_large(outcome.items_per_s);
  WorkloadView view;
  view.job = fmt::format("A pipeline of {} for {}", format_counted(std::ssize(job.stages), "stage"), job.item);
  if (outcome.overloaded) {
    view.verdict = fmt::format("Overloaded: {} {} arrive a second, and {} are served.",
                               format_large(*outcome.offered_items_per_s), job.item, rate);
  } else if (outcome.offered_items_per_s) {
    view.verdict = fmt::format("At {} {} a second, {} of the capacity, 99% take at most {}.", rate, job.item,
                               format_share(outcome.items_per_s / outcome.capacity_items_per_s),
                               format_duration(outcome.latency->p99));
  } else {
    view.verdict = fmt::format("It serves {} {} a second.", rate, job.item);
  }
  view.verdict += fmt::format(" The bottleneck is the stage {}.", binding_words(outcome));
  view.figures = dataflow_figures(outcome, job);
  view.key_figures = {{"Items a second", rate, "of at most " + format_large(outcome.capacity_items_per_s)}};
  if (outcome.latency) {
    view.key_figures.push_back(
        {"Latency, p99", format_duration(outcome.latency->p99), "p50: " + format_duration(outcome.latency->p50)});
  }
  view.sections = {dataflow_steps(outcome), dataflow_resources(outcome)};
  for (const DataflowStage& stage : job.stages) view.assumptions.push_back(stage_assumption(stage));
  return view;
}

}  // namespace rackcast
