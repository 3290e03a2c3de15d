#include <fmt/core.h>

#include <algorithm>

#include "scenarios/verdict/verdict.hpp"
#include "scenarios/verdict/wording.hpp"
#include "scenarios/workloads/serving/serving_study.hpp"

namespace rackcast {
namespace {

// The limit of its target that a result misses by the most.
struct TargetMiss {
  double times = 0;
  std::string words;
};

TargetMiss target_miss(const Result& result) {
  const LatencyTarget& target = *std::get<ServingWorkload>(result.scenario.workload).job.target;
  const auto& outcome = std::get<ServingOutcome>(result.outcome);
  TargetMiss worst;
  const auto check = [&](std::optional<Seconds> limit, const Latency& latency, const char* what) {
    const Seconds time = latency.at(target.statistic);
    if (!limit || time / *limit <= worst.times) return;
    worst = {time / *limit, fmt::format("takes {} {} against the target's {}{}", time_words(time), what,
                                        time_words(*limit), outcome.load_searched ? ", under the lightest load" : "")};
  };
  check(target.ttft, outcome.served.ttft, "to the first token");
  check(target.tpot, outcome.served.tpot, "a token");
  if (outcome.served.overloaded) worst.words = "is overloaded";
  return worst;
}

}  // namespace

// Their throughputs are then those of unlike loads, none of which was asked for.
std::optional<Verdict> ServingKind::judge(const std::vector<Result>& results) const {
  const auto meets = [](const Result& result) { return std::get<Outcome>(result.outcome).served.meets_target; };
  if (std::ranges::any_of(results, meets)) return std::nullopt;
  const auto nearest =
      std::ranges::min_element(results, {}, [](const Result& result) { return target_miss(result).times; });
  Verdict verdict;
  verdict.has_winner = false;
  verdict.fastest = verdict.cheapest = verdict.runner_up = static_cast<std::size_t>(nearest - results.begin());
  verdict.sentences = {"No variant meets the latency target, so there is no winner.",
                       fmt::format("The nearest, {}, {}.", nearest->name(), target_miss(*nearest).words)};
  for (const Result& result : results) {
    if (&result != &*nearest)
      verdict.sentences.push_back(fmt::format("{} {}.", result.name(), target_miss(result).words));
  }
  return verdict;
}

}  // namespace rackcast
