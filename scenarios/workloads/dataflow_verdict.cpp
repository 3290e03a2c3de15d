#include <fmt/core.h>

#include <algorithm>

#include "scenarios/verdict/ranking.hpp"
#include "scenarios/verdict/verdict.hpp"
#include "scenarios/verdict/wording.hpp"
#include "scenarios/workloads/dataflow_study.hpp"

namespace rackcast {
namespace {

// The noise of a simulated p99; and an estimate of what timing a stage from its work, unmeasured, gets wrong
// differently on two kinds of processor.
constexpr double latency_noise = 0.03;
constexpr double unmeasured_stage_error = 0.5;

const DataflowResult& dataflow_of(const Result& result) { return std::get<DataflowResult>(result.outcome); }
const std::string& item_of(const Result& result) { return std::get<DataflowJob>(result.scenario.workload).item; }

std::vector<std::string> unmeasured_architectures(const Result& result) {
  const auto& job = std::get<DataflowJob>(result.scenario.workload);
  std::vector<std::string> architectures;
  for (const DataflowStage& stage : job.stages) {
    if (stage.service_time || stage.items_per_s) continue;
    architectures.push_back(stage_node(job, result.scenario.cluster, stage).gpu.architecture);
  }
  return architectures;
}

std::string times_words(double ratio) {
  return ratio < 2 ? percent_words(ratio - 1) + " more" : fmt::format("{:.1f} times as much", ratio);
}

std::string dataflow_speed_sentence(const Verdict& verdict, const Result& fast, const Result& next, bool by_latency) {
  if (fast.summary.fits && !next.summary.fits) return fmt::format("Only {} fits in memory.", name_words(fast.name()));
  if (standing_of(fast) != standing_of(next))
    return fmt::format("Only {} keeps up with the arrivals.", name_words(fast.name()));
  const auto p99 = [](const Result& result) { return time_words(dataflow_of(result).latency->p99); };
  const auto rate = [](const Result& result) { return count_words(dataflow_of(result).capacity_items_per_s); };
  const std::string paces = by_latency
                                ? fmt::format("{} at p99 against {}", p99(fast), p99(next))
                                : fmt::format("{} {} a second against {}", rate(fast), item_of(fast), rate(next));
  if (verdict.too_close_to_call) {
    return fmt::format("{} and {} are too close to call: {}, and the prediction could be off by {}.",
                       name_words(fast.name()), name_words(next.name()), paces, percent_words(verdict.margin));
  }
  return fmt::format("{} {}: {} for {}.", name_words(fast.name()), by_latency ? "answers soonest" : "is the fastest",
                     paces, name_words(next.name()));
}

// For a million items, or for as many more as it takes to reach a tenth of a cent.
std::string item_price_words(const Result& result) {
  const double usd = usd_for_work(result);
  const auto [items, name] = usd >= 1e-9    ? std::pair(1e6, "million")
                             : usd >= 1e-12 ? std::pair(1e9, "billion")
                                            : std::pair(1e12, "trillion");
  return fmt::format("{} a {} {}", dollar_words(usd * items), name, item_of(result));
}

}  // namespace

std::optional<double> DataflowKind::unshared_error(const Result& a, const Result& b) const {
  if (unmeasured_architectures(a) != unmeasured_architectures(b)) return unmeasured_stage_error;
  return dataflow_of(a).latency && dataflow_of(b).latency ? latency_noise : 0;
}

std::optional<Verdict> DataflowKind::judge(const std::vector<Result>& results) const {
  const bool by_latency =
      std::ranges::all_of(results,
                          [](const Result& result) { return dataflow_of(result).offered_items_per_s.has_value(); }) &&
      std::ranges::any_of(results, [](const Result& r) { return !dataflow_of(r).overloaded; });
  const auto pace = [&](const Result& result) {
    const DataflowResult& outcome = dataflow_of(result);
    return by_latency && outcome.latency ? outcome.latency->p99.value : 1 / outcome.capacity_items_per_s;
  };
  const auto by_time = ranked_by(results, pace);
  const auto by_cost = ranked_by(results, usd_for_work);
  Verdict verdict{.fastest = by_time[0], .cheapest = by_cost[0], .runner_up = by_time[1]};
  const Result& fast = results[verdict.fastest];
  const Result& next = results[verdict.runner_up];
  const bool contested = standing_of(fast) == standing_of(next);
  verdict.gap = contested ? pace(next) / pace(fast) - 1
                          : dataflow_of(fast).capacity_items_per_s / dataflow_of(next).capacity_items_per_s - 1;
  verdict.margin = Ratios(results).margin(verdict.fastest, verdict.runner_up);
  for (const Result& result : results) verdict.times.push_back(pace(result));
  verdict.too_close_to_call = contested && verdict.gap <= verdict.margin;

  const Result& cheapest = results[verdict.cheapest];
  const Result& dearer = results[by_cost[1]];
  const double ratio = usd_for_work(dearer) / usd_for_work(cheapest);
  verdict.sentences = {
      dataflow_speed_sentence(verdict, fast, next,
                              by_latency && dataflow_of(fast).latency && dataflow_of(next).latency),
      fmt::format("{} is the cheapest, at {}{}.", name_words(cheapest.name()), item_price_words(cheapest),
                  ratio > 1 ? fmt::format("; {} costs {}", name_words(dearer.name()), times_words(ratio)) : "")};
  for (const Result* result : {&fast, &next}) {
    verdict.sentences.push_back(
        fmt::format("{} is bound by {}.", name_words(result->name()), binding_words(dataflow_of(*result))));
  }
  add_shortfalls(verdict.sentences, results);
  return verdict;
}

}  // namespace rackcast
