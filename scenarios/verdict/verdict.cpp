#include "scenarios/verdict/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "scenarios/verdict/explain.hpp"
#include "scenarios/verdict/ranking.hpp"
#include "scenarios/verdict/wording.hpp"
#include "sim/median.hpp"

namespace rackcast {
namespace {

// Below this, a gap is put down to what stayed the same rather than to what changed.
constexpr double negligible_gap = 0.005;

// The error of the model that the two results do not share, as a gap in time.
double unshared_model_error(const Result& a, const Result& b) {
  const Cluster& first = a.scenario.cluster;
  const Cluster& second = b.scenario.cluster;
  const WorkloadKind& kind = kind_of(a.scenario);
  if (const std::optional<double> own = kind.unshared_error(a, b)) return *own;
  // The same fitted parameters err the same way for both. Others err by the median left-out error of this kind of run.
  if (first.node.gpu.architecture == second.node.gpu.architecture &&
      first.fabric.technology.name == second.fabric.technology.name) {
    return negligible_gap;
  }
  const std::shared_ptr<const Profile> profile = profile_of(a.scenario);
  std::vector<double> errors;
  for (const LeftOutError& error : profile->errors) {
    if (error.workload == kind.name()) errors.push_back(std::abs(error.log_error));
  }
  constexpr double unmeasured_error = 0.1;
  return errors.empty() ? unmeasured_error : std::expm1(middle_of(errors));
}

std::string pace_words(const Result& result) {
  if (kind_of(result.scenario).paced_by_output()) {
    return fmt::format("{} {} a second", count_words(result.summary.output.per_second), result.summary.output.unit);
  }
  return fmt::format("{} a {}", time_words(result.summary.time), result.summary.work);
}

std::string paces_compared(const Result& slow, const Result& fast) {
  if (slow.economics.run_time && fast.economics.run_time) {
    return fmt::format("{} for the run against {}", time_words(*slow.economics.run_time),
                       time_words(*fast.economics.run_time));
  }
  if (kind_of(slow.scenario).paced_by_output()) {
    return fmt::format("{} against {}", pace_words(slow), count_words(fast.summary.output.per_second));
  }
  if (slow.summary.amount != fast.summary.amount) return "for the same work";
  if (slow.summary.time <= fast.summary.time) return "once failures are counted";
  return fmt::format("{} against {}", pace_words(slow), time_words(fast.summary.time));
}

std::string price_words(const Result& result) {
  const CostResult& cost = result.economics.cost;
  if (result.summary.paid_time) return dollar_words(usd_for_work(result)) + " a " + result.summary.work;
  if (!cost.usd_per_million) return dollar_words(usd_for_work(result) * 1e12) + " a terabyte";  // of a collective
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
  if (standing_of(other) != standing_of(cheapest)) return fmt::format("It costs {}.", price_words(cheapest));
  if (usd_for_work(other) == usd_for_work(cheapest)) {
    return fmt::format("{} and {} cost the same, {}.", cheapest.name(), other.name(), price_words(cheapest));
  }
  return fmt::format("{} is {}{} for the work, at {} against {} for {}.", cheapest.name(),
                     wins_both && !verdict.too_close_to_call ? "also " : "",
                     results.size() == 2 ? "cheaper" : "the cheapest", price_words(cheapest), price_words(other),
                     other.name());
}

}  // namespace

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
  if (std::optional<Verdict> own = kind_of(results.front().scenario).judge(results)) return *own;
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
  if (results.size() > 2 && standing_of(last) == Standing::as_asked && last_ratio > 1 + verdict.gap + negligible_gap) {
    sentences.push_back(fmt::format("The slowest, {}, takes {}.", last.name(), longer_words(last_ratio)));
    add_gap(last);
  }
  add_shortfalls(sentences, results);
  return verdict;
}

}  // namespace rackcast
