#include "scenarios/study/pipeline_verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "scenarios/study/explain.hpp"

namespace rackcast {
namespace {

// The noise of a simulated p99; and an estimate of what timing a stage from its work, unmeasured, gets wrong
// differently on two kinds of processor.
constexpr double latency_noise = 0.03;
constexpr double unmeasured_stage_error = 0.5;
constexpr double equal_rate_gap = 0.005;

const PipelineResult& pipeline_of(const Result& result) { return std::get<PipelineResult>(result.outcome); }

std::vector<std::string> unmeasured_architectures(const Result& result) {
  const auto& job = std::get<PipelineJob>(result.scenario.workload);
  std::vector<std::string> architectures;
  for (const PipelineStage& stage : job.stages) {
    if (stage.service_time || stage.items_per_s) continue;
    architectures.push_back(stage_node(job, result.scenario.cluster, stage).gpu.architecture);
  }
  return architectures;
}

template <class Figure>
std::vector<std::size_t> pipelines_ranked_by(const std::vector<Result>& results, Figure figure) {
  std::vector<std::size_t> order(results.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) {
    return std::tuple(!results[index].summary.fits, pipeline_of(results[index]).overloaded, figure(results[index]));
  });
  return order;
}

std::string times_words(double ratio) {
  return ratio < 2 ? percent_words(ratio - 1) + " more" : fmt::format("{:.1f} times as much", ratio);
}

std::string pipeline_speed_sentence(const Verdict& verdict, const Result& fast, const Result& next, bool by_latency) {
  if (fast.summary.fits && !next.summary.fits) return fmt::format("Only {} fits in memory.", fast.name());
  if (!pipeline_of(fast).overloaded && pipeline_of(next).overloaded) {
    return fmt::format("Only {} keeps up with the arrivals.", fast.name());
  }
  const auto pace = [&](const Result& result) {
    return rounded_quantity((by_latency ? pipeline_of(result).latency->p99 : result.summary.time).value, Unit::seconds);
  };
  return fmt::format("{} {}: {} {} against {} for {}{}.", fast.name(),
                     by_latency ? "answers soonest" : "is the fastest", pace(fast),
                     by_latency ? "at p99" : "a " + fast.summary.work, pace(next), next.name(),
                     verdict.too_close_to_call ? ", which is too close to call" : "");
}

}  // namespace

Verdict judge_pipelines(const std::vector<Result>& results) {
  const bool by_latency =
      std::ranges::all_of(results,
                          [](const Result& result) { return pipeline_of(result).offered_items_per_s.has_value(); }) &&
      std::ranges::any_of(results, [](const Result& r) { return !pipeline_of(r).overloaded; });
  const auto pace = [&](const Result& result) {
    const PipelineResult& outcome = pipeline_of(result);
    return by_latency && outcome.latency ? outcome.latency->p99.value : 1 / outcome.capacity_items_per_s;
  };
  const auto by_time = pipelines_ranked_by(results, pace);
  const auto by_cost = pipelines_ranked_by(results, usd_for_work);
  Verdict verdict{.fastest = by_time[0], .cheapest = by_cost[0], .runner_up = by_time[1]};
  const Result& fast = results[verdict.fastest];
  const Result& next = results[verdict.runner_up];
  const bool contested =
      fast.summary.fits == next.summary.fits && pipeline_of(fast).overloaded == pipeline_of(next).overloaded;
  verdict.gap = contested ? pace(next) / pace(fast) - 1
                          : pipeline_of(fast).capacity_items_per_s / pipeline_of(next).capacity_items_per_s - 1;
  verdict.margin = by_latency ? latency_noise : equal_rate_gap;
  if (unmeasured_architectures(fast) != unmeasured_architectures(next)) verdict.margin = unmeasured_stage_error;
  verdict.too_close_to_call = contested && verdict.gap <= verdict.margin;

  const Result& cheapest = results[verdict.cheapest];
  const Result& dearer = results[by_cost[1]];
  const double ratio = usd_for_work(dearer) / usd_for_work(cheapest);
  verdict.sentences = {
      pipeline_speed_sentence(verdict, fast, next,
                              by_latency && pipeline_of(fast).latency && pipeline_of(next).latency),
      fmt::format("{} is the cheapest, at {} a {}{}.", cheapest.name(),
                  dollar_words(cheapest.economics.cost.usd_per_million.value_or(0)), cheapest.summary.work,
                  ratio > 1 ? fmt::format("; {} costs {}", dearer.name(), times_words(ratio)) : "")};
  for (const Result* result : {&fast, &next}) {
    verdict.sentences.push_back(fmt::format("{} is bound by {}.", result->name(), binding_words(pipeline_of(*result))));
  }
  for (const Result& result : results) {
    if (pipeline_of(result).overloaded) verdict.sentences.push_back(fmt::format("{} is overloaded.", result.name()));
  }
  return verdict;
}

}  // namespace rackcast
