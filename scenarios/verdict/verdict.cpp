#include "scenarios/verdict/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "scenarios/keys/names.hpp"
#include "scenarios/verdict/explain.hpp"
#include "scenarios/verdict/ranking.hpp"
#include "scenarios/verdict/wording.hpp"

namespace rackcast {
namespace {

// Below this, a gap is put down to what stayed the same rather than to what changed.
constexpr double negligible_gap = 0.005;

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

std::string variant_words(const Result& result) { return name_words(result.name()); }

// "A, B and C", "All 14 variants", "11 of the 14 variants".
std::string tier_words(const std::vector<std::size_t>& tier, const std::vector<Result>& results) {
  constexpr std::size_t most_named = 3;
  if (tier.size() > most_named) {
    return tier.size() == results.size() ? fmt::format("All {} variants", tier.size())
                                         : fmt::format("{} of the {} variants", tier.size(), results.size());
  }
  std::vector<std::string> names;
  names.reserve(tier.size());
  for (const std::size_t index : tier) names.push_back(variant_words(results[index]));
  return join_words(names);
}

std::string speed_sentence(const Verdict& verdict, const std::vector<Result>& results) {
  const Result& fast = results[verdict.fastest];
  const Result& next = results[verdict.runner_up];
  if (fast.summary.fits && !next.summary.fits) return fmt::format("Only {} fits in memory.", variant_words(fast));
  if (standing_of(fast) != standing_of(next))
    return fmt::format("Only {} carries the load as asked.", variant_words(fast));
  if (verdict.speed_tiers.empty())
    return fmt::format("The quickest, {}, runs at {}.", variant_words(fast), pace_words(fast));
  const std::vector<std::size_t>& tier = verdict.speed_tiers.front();
  if (tier.size() == 1) {
    return fmt::format("{} is {}: {} takes {} ({}).", variant_words(fast),
                       results.size() == 2 ? "faster" : "the fastest", variant_words(next),
                       longer_words(1 + verdict.gap), paces_compared(next, fast));
  }
  const double widest = verdict.times[tier.back()] / verdict.times[tier.front()] - 1;
  if (widest < negligible_gap / 10) {
    return fmt::format("{} are equally fast, at {}.", tier_words(tier, results), pace_words(fast));
  }
  if (tier.size() == 2 && tier.back() == verdict.runner_up) {
    return fmt::format("In speed, {} are too close to call: {} is ahead by {}, and the prediction could be off by {}.",
                       tier_words(tier, results), variant_words(fast), percent_words(verdict.gap),
                       percent_words(verdict.margin));
  }
  return fmt::format("{} cannot be told apart in speed: the quickest runs at {}, and the others take up to {}.",
                     tier_words(tier, results), pace_words(fast), longer_words(1 + widest));
}

std::string cost_sentence(const Verdict& verdict, const std::vector<Result>& results, std::size_t next_cheapest) {
  const Result& cheapest = results[verdict.cheapest];
  if (verdict.cost_tiers.empty())
    return fmt::format("{} would cost {}.", variant_words(cheapest), price_words(cheapest));
  const std::vector<std::size_t>& tier = verdict.cost_tiers.front();
  // The unit of a mix's work means nothing by itself.
  if (!kind_of(cheapest.scenario).jobs(cheapest).empty()) {
    return tier_words(tier, results) +
           (tier.size() > 1 ? " cannot be told apart in cost." : " is the cheapest for the work.");
  }
  if (tier.size() > 1) {
    const std::string most = price_words(results[tier.back()]);
    const std::string least = price_words(cheapest);
    if (least == most) return fmt::format("{} cost the same, {}.", tier_words(tier, results), least);
    return fmt::format("{} cannot be told apart in cost, at {} to {}.", tier_words(tier, results),
                       least.substr(0, least.find(' ')), most);
  }
  const bool wins_both = verdict.cheapest == verdict.fastest;
  const Result& other = results[wins_both ? next_cheapest : verdict.fastest];
  if (standing_of(other) != standing_of(cheapest)) return fmt::format("It costs {}.", price_words(cheapest));
  return fmt::format("{} is {}{} for the work, at {} against {} for {}.", variant_words(cheapest),
                     wins_both && !verdict.too_close_to_call ? "also " : "",
                     results.size() == 2 ? "cheaper" : "the cheapest", price_words(cheapest), price_words(other),
                     variant_words(other));
}

// `ties` tells whether a result cannot be told from a better one.
Tiers tiers_of(const std::vector<Result>& results, const std::function<double(const Result&)>& figure,
               const std::function<bool(std::size_t, std::size_t)>& ties) {
  std::vector<std::size_t> left = ranked_by(results, figure);
  std::erase_if(left, [&](std::size_t index) { return standing_of(results[index]) != Standing::as_asked; });
  Tiers tiers;
  while (!left.empty()) {
    const std::size_t leader = left.front();
    const auto rest = std::ranges::stable_partition(left, [&](std::size_t index) { return ties(index, leader); });
    const auto end = std::max(rest.begin(), left.begin() + 1);
    tiers.emplace_back(left.begin(), end);
    left.erase(left.begin(), end);
  }
  return tiers;
}

void add_variant_tiers(Verdict& verdict, const std::vector<Result>& results, const Ratios& ratios) {
  if (verdict.times.empty()) {
    for (const Result& result : results) verdict.times.push_back(time_for_work(result).value);
  }
  const std::vector<double>& times = verdict.times;
  verdict.speed_tiers = tiers_of(
      results, [&](const Result& result) { return times[&result - results.data()]; },
      [&](std::size_t one, std::size_t leader) {
        return times[one] / times[leader] - 1 <= ratios.margin(leader, one);
      });
  verdict.cost_tiers = tiers_of(results, usd_for_work, [&](std::size_t one, std::size_t leader) {
    const Ratio cost = ratios.cost(one, leader);
    return cost.may_be_even() || cost.value < 1 + twin_costs;
  });
}

void explain(Verdict& verdict, const std::vector<Result>& results, std::size_t slowest) {
  const Result& fast = results[verdict.fastest];
  const Result& next = results[verdict.runner_up];
  std::vector<std::string>& sentences = verdict.sentences;
  const auto add_gap = [&](const Result& slow) {
    std::ranges::move(explain_gap(fast, slow), std::back_inserter(sentences));
  };
  if (standing_of(fast) == standing_of(next) && verdict.gap < negligible_gap) {
    sentences.push_back(explain_tie(fast, next));
  } else if (standing_of(fast) == standing_of(next)) {
    add_gap(next);
  }
  const Result& last = results[slowest];
  const double last_ratio = time_for_work(last) / time_for_work(fast);
  if (results.size() > 2 && standing_of(last) == Standing::as_asked && last_ratio > 1 + verdict.gap + negligible_gap) {
    sentences.push_back(fmt::format("The slowest, {}, takes {}.", variant_words(last), longer_words(last_ratio)));
    add_gap(last);
  }
  add_shortfalls(sentences, results);
}

Verdict judge_by_time(const std::vector<Result>& results, const Ratios& ratios) {
  const auto by_time = ranked_by(results, [](const Result& result) { return time_for_work(result).value; });
  const auto by_cost = ranked_by(results, usd_for_work);
  Verdict verdict{.fastest = by_time[0], .cheapest = by_cost[0], .runner_up = by_time[1]};
  add_variant_tiers(verdict, results, ratios);
  verdict.gap = verdict.times[verdict.runner_up] / verdict.times[verdict.fastest] - 1;
  verdict.margin = ratios.margin(verdict.fastest, verdict.runner_up);
  verdict.too_close_to_call = !verdict.speed_tiers.empty() && verdict.speed_tiers.front().size() > 1;
  verdict.sentences = {speed_sentence(verdict, results), cost_sentence(verdict, results, by_cost[1])};
  explain(verdict, results, by_time.back());
  return verdict;
}

void advise(Verdict& verdict, const std::vector<Result>& results, const Ratios& ratios) {
  const std::vector<VariedKey> keys = varied_keys(results);
  if (verdict.has_winner) verdict.advice = recommend(results, ratios, verdict.times, worst_regrets(keys, results));
  verdict.factors = weigh_factors(keys, results, ratios, verdict.advice.choice.value_or(0));
  std::vector<Candidate> candidates;
  std::ranges::transform(results, std::back_inserter(candidates), candidate_of);
  verdict.overturns = find_overturns(verdict.advice, results, candidates, ratios, verdict.times);
}

}  // namespace

std::string Verdict::reason() const {
  const auto why = sentences.begin() + std::min<std::ptrdiff_t>(2, std::ssize(sentences));
  std::vector<std::string> all{advice.sentence};
  all.insert(all.end(), sentences.begin(), why);
  if (advice.choice) std::ranges::move(factor_sentences(factors), std::back_inserter(all));
  for (const Overturn& overturn : overturns) all.push_back(overturn.sentence);
  all.insert(all.end(), why, sentences.end());
  std::string text;
  for (const std::string& sentence : all) text += (text.empty() ? "" : " ") + sentence;
  return text;
}

Verdict judge(const std::vector<Result>& results) {
  ensure(!results.empty(), "a verdict needs a result");
  if (results.size() == 1) {
    return {
        .sentences = {fmt::format("{}: {}, at {}.", results[0].name(), pace_words(results[0]), price_words(results[0])),
                      "There is nothing to compare it with: add variants, or name more files."},
        .against_first = {AgainstFirst{}}};
  }
  const Ratios ratios(results);
  std::optional<Verdict> own = kind_of(results.front().scenario).judge(results);
  if (own) add_variant_tiers(*own, results, ratios);
  Verdict verdict = own ? std::move(*own) : judge_by_time(results, ratios);
  for (std::size_t index = 0; index < results.size(); ++index) {
    verdict.against_first.push_back({ratios.speed(index, 0), ratios.cost(index, 0)});
  }
  advise(verdict, results, ratios);
  return verdict;
}

}  // namespace rackcast
