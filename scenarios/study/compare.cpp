#include "scenarios/study/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "scenarios/format/paths.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/explain.hpp"
#include "scenarios/study/like_work.hpp"
#include "scenarios/study/parallel.hpp"
#include "scenarios/study/pipeline_verdict.hpp"
#include "scenarios/study/uncertainty.hpp"

namespace rackcast {
namespace {

// Below this, a gap is put down to what stayed the same rather than to what changed.
constexpr double negligible_gap = 0.005;

// The error of the model that the two results do not share, as a gap in time.
double unshared_model_error(const Result& a, const Result& b) {
  const Cluster& first = a.scenario.cluster;
  const Cluster& second = b.scenario.cluster;
  const std::shared_ptr<const Profile> profile = profile_of(a.scenario);
  if (const auto* training = std::get_if<TrainingWorkload>(&a.scenario.workload)) {
    const auto& other = std::get<TrainingWorkload>(b.scenario.workload);
    const bool same_plan = complete_plan(training->plan, training->job) == complete_plan(other.plan, other.job);
    return unshared_error(training->job, first, other.job, second, same_plan, *profile);
  }
  // The same fitted parameters err the same way for both. Others err by the median left-out error of this kind of run.
  if (first.node.gpu.architecture == second.node.gpu.architecture &&
      first.fabric.technology.name == second.fabric.technology.name) {
    return negligible_gap;
  }
  std::vector<double> errors;
  for (const LeftOutError& error : profile->errors) {
    if (error.workload == workload_kind(a.scenario.workload)) errors.push_back(std::abs(error.log_error));
  }
  constexpr double unmeasured_error = 0.1;
  std::ranges::sort(errors);
  return errors.empty() ? unmeasured_error : std::expm1(errors[errors.size() / 2]);
}

// 0 for a result that does what was asked, 1 for one that falls short, 2 for one that does not fit in memory.
int standing_of(const Result& result) {
  if (!result.summary.fits) return 2;
  return result.summary.shortfall.empty() ? 0 : 1;
}

// By their standing, and then by `figure`.
std::vector<std::size_t> ranked_by(const std::vector<Result>& results, double (*figure)(const Result&)) {
  std::vector<std::size_t> order(results.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](std::size_t index) { return std::pair(standing_of(results[index]), figure(results[index])); });
  return order;
}

std::string pace_words(const Result& result) {
  if (std::holds_alternative<ServingOutcome>(result.outcome)) {
    return fmt::format("{:.0f} tokens a second", result.summary.output.per_second);
  }
  return fmt::format("{} a {}", rounded_quantity(result.summary.time.value, Unit::seconds), result.summary.work);
}

std::string paces_compared(const Result& slow, const Result& fast) {
  const auto time = [](Seconds seconds) { return rounded_quantity(seconds.value, Unit::seconds); };
  if (slow.economics.run_time && fast.economics.run_time) {
    return fmt::format("{} for the run against {}", time(*slow.economics.run_time), time(*fast.economics.run_time));
  }
  if (std::holds_alternative<ServingOutcome>(slow.outcome)) {
    return fmt::format("{:.0f} tokens a second against {:.0f}", slow.summary.output.per_second,
                       fast.summary.output.per_second);
  }
  if (slow.summary.amount != fast.summary.amount) return "for the same work";
  if (slow.summary.time <= fast.summary.time) return "once failures are counted";
  return fmt::format("{} against {}", pace_words(slow), time(fast.summary.time));
}

std::string price_words(const Result& result) {
  const CostResult& cost = result.economics.cost;
  if (!cost.usd_per_million) return dollar_words(cost.usd_per_hour) + " an hour";
  return fmt::format("{} a million {}", dollar_words(*cost.usd_per_million), result.economics.output.unit);
}

std::string speed_sentence(const Verdict& verdict, const std::vector<Result>& results) {
  const Result& fast = results[verdict.fastest];
  const Result& next = results[verdict.runner_up];
  if (fast.summary.fits && !next.summary.fits) return fmt::format("Only {} fits in memory.", fast.name());
  if (standing_of(fast) != standing_of(next)) return fmt::format("Only {} carries the load as asked.", fast.name());
  if (verdict.gap < negligible_gap / 10) {
    return fmt::format("{} and {} are equally fast, at {}.", fast.name(), next.name(), pace_words(fast));
  }
  if (verdict.too_close_to_call) {
    return fmt::format("{} and {} are too close to call: {} is ahead by {}, and the prediction could be off by {}.",
                       fast.name(), next.name(), fast.name(), percent_words(verdict.gap),
                       percent_words(verdict.margin));
  }
  return fmt::format("{} is {}: {} takes {} ({}).", fast.name(), results.size() == 2 ? "faster" : "the fastest",
                     next.name(), longer_words(1 + verdict.gap), paces_compared(next, fast));
}

std::string cost_sentence(const Verdict& verdict, const std::vector<Result>& results, std::size_t next_cheapest) {
  const Result& cheapest = results[verdict.cheapest];
  const bool wins_both = verdict.cheapest == verdict.fastest;
  const Result& other = results[wins_both ? next_cheapest : verdict.fastest];
  if (usd_for_work(other) == usd_for_work(cheapest)) {
    return fmt::format("{} and {} cost the same, {}.", cheapest.name(), other.name(), price_words(cheapest));
  }
  return fmt::format("{} is {}{} for the work, at {} against {} for {}.", cheapest.name(),
                     wins_both && !verdict.too_close_to_call ? "also " : "",
                     results.size() == 2 ? "cheaper" : "the cheapest", price_words(cheapest), price_words(other),
                     other.name());
}

void require_one_kind(const Scenario& first, const Scenario& other) {
  if (first.workload.index() == other.workload.index() || first.workload.index() * other.workload.index() == 0) return;
  throw other.origin.locate(InputError(
      {"", "workload.kind", fmt::format("\"{}\"", workload_kind(other.workload)),
       fmt::format("it cannot be compared with the {} workload of \"{}\"", workload_kind(first.workload), first.name),
       "compare workloads of one kind"}));
}

}  // namespace

Seconds time_for_work(const Result& result) {
  const Summary& summary = result.summary;
  return summary.time / summary.amount / (summary.output.per_second > 0 ? result.economics.goodput : 1);
}

double usd_for_work(const Result& result) {
  // Requests overlap, so the time of one says nothing of its cost.
  if (const auto& price = result.economics.cost.usd_per_million) return *price / 1e6;
  return result.economics.cost.usd_per_hour * (time_for_work(result) / hours(1));
}

std::string Verdict::reason() const {
  std::string text;
  for (const std::string& sentence : sentences) text += (text.empty() ? "" : " ") + sentence;
  return text;
}

Verdict judge(const std::vector<Result>& results) {
  ensure(!results.empty(), "a verdict needs a result");
  Verdict verdict;
  if (results.size() == 1) {
    verdict.sentences = {
        fmt::format("{}: {}, at {}.", results[0].name(), pace_words(results[0]), price_words(results[0])),
        "There is nothing to compare it with: add variants, or name more files."};
    return verdict;
  }
  for (const Result& result : results) require_one_kind(results.front().scenario, result.scenario);
  if (std::holds_alternative<PipelineResult>(results.front().outcome)) return judge_pipelines(results);
  const auto by_time = ranked_by(results, [](const Result& result) { return time_for_work(result).value; });
  const auto by_cost = ranked_by(results, usd_for_work);
  verdict.fastest = by_time[0];
  verdict.runner_up = by_time[1];
  verdict.cheapest = by_cost[0];
  const Result& fast = results[verdict.fastest];
  const Result& next = results[verdict.runner_up];
  verdict.gap = time_for_work(next) / time_for_work(fast) - 1;
  // An unlucky hash for the leader and a lucky one for the other.
  const double hashes =
      std::max(0.0, fast.summary.slowest / fast.summary.time - next.summary.fastest / next.summary.time);
  verdict.margin = std::hypot(unshared_model_error(fast, next), hashes);
  const bool contested = standing_of(fast) == standing_of(next);
  verdict.too_close_to_call = contested && verdict.gap <= verdict.margin;

  std::vector<std::string>& sentences = verdict.sentences;
  const auto add_gap = [&](const Result& slow) {
    for (std::string& sentence : explain_gap(fast, slow)) sentences.push_back(std::move(sentence));
  };
  sentences.push_back(speed_sentence(verdict, results));
  sentences.push_back(cost_sentence(verdict, results, by_cost[1]));
  if (contested && verdict.gap < negligible_gap) {
    sentences.push_back(explain_tie(fast, next));
  } else if (contested) {
    add_gap(next);
  }
  const Result& last = results[by_time.back()];
  const double last_ratio = time_for_work(last) / time_for_work(fast);
  if (results.size() > 2 && standing_of(last) == 0 && last_ratio > 1 + verdict.gap + negligible_gap) {
    sentences.push_back(fmt::format("The slowest, {}, takes {}.", last.name(), longer_words(last_ratio)));
    add_gap(last);
  }
  for (const Result& result : results) {
    if (!result.summary.fits) sentences.push_back(fmt::format("{} does not fit in memory as planned.", result.name()));
    if (standing_of(result) == 1) sentences.push_back(fmt::format("{} {}.", result.name(), result.summary.shortfall));
  }
  return verdict;
}

std::vector<Scenario> variants_of(const std::vector<ScenarioFile>& files) {
  std::vector<Scenario> scenarios;
  std::map<std::string, int> uses;
  for (const ScenarioFile& file : files) {
    for (Scenario& scenario : file.variants()) {
      ++uses[scenario.name];
      scenarios.push_back(std::move(scenario));
    }
  }
  std::map<std::string, int> taken;
  for (Scenario& scenario : scenarios) {
    const std::string stem = path_stem(scenario.origin.file);
    if (uses[scenario.name] > 1 && stem != scenario.name) scenario.name += fmt::format(" ({})", stem);
    while (++taken[scenario.name] > 1) scenario.name += fmt::format(" #{}", taken[scenario.name]);
  }
  return scenarios;
}

Comparison compare(const std::vector<Scenario>& scenarios, const EvaluateOptions& options, int threads) {
  std::vector<ComparisonGroup> groups = group_like_work(scenarios);
  Comparison comparison;
  comparison.results.resize(scenarios.size());
  for_each_index(scenarios.size(), threads,
                 [&](std::size_t index) { comparison.results[index] = evaluate(scenarios[index], options); });
  if (groups.size() > 1) {
    comparison.groups = std::move(groups);
    judge_groups(comparison);
  } else {
    conclude(comparison);
  }
  return comparison;
}

}  // namespace rackcast
