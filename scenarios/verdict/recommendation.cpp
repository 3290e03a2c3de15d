#include "scenarios/verdict/recommendation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/verdict/ranking.hpp"
#include "scenarios/verdict/wording.hpp"

namespace rackcast {
namespace {

// What a buyer does not buy: where the job is placed, and among whom.
Json circumstances_of(const Result& result) {
  const Json scenario = scenario_json(result.scenario);
  return Json::array({scenario["cluster"]["placement"], scenario.value("neighbours", Json())});
}

// The cheapest that is no twin of the choice, and that runs in its circumstances where any does.
std::size_t rival_of(std::size_t choice, std::vector<std::size_t> by_cost, const std::vector<Result>& results,
                     const Ratios& ratios) {
  std::erase(by_cost, choice);
  const std::size_t next = by_cost.front();
  std::erase_if(by_cost, [&](std::size_t index) { return ratios.cost(index, choice).value < 1 + twin_costs; });
  if (by_cost.empty()) return next;
  const Json own = circumstances_of(results[choice]);
  const auto alike =
      std::ranges::find_if(by_cost, [&](std::size_t index) { return circumstances_of(results[index]) == own; });
  return alike == by_cost.end() ? by_cost.front() : *alike;
}

std::string advice_sentence(const Recommendation& advice, const std::string& choice, const std::string& rival,
                            const Ratio& rivals_cost, double rivals_time) {
  if (advice.for_speed) {
    return fmt::format("Choose {}: it is {} {} {}, which costs {} for the same work.", choice,
                       faster_words(rivals_time), rivals_time < 2 ? "than" : "as", rival,
                       dearer_words(rivals_cost.value));
  }
  if (rivals_cost.value < 1 + twin_costs) {
    return fmt::format("Choose {} or {}: they do the work for the same cost.", choice, rival);
  }
  if (advice.close_call) {
    return fmt::format(
        "Choose {}, though it is a close call: {} costs {} for the same work, and that could be off by {}.", choice,
        rival, dearer_words(rivals_cost.value), percent_words(rivals_cost.value / rivals_cost.low - 1));
  }
  return fmt::format("Choose {}: the runner-up, {}, costs {} for the same work.", choice, rival,
                     dearer_words(rivals_cost.value));
}

}  // namespace

Recommendation recommend(const std::vector<Result>& results, const Ratios& ratios, const std::vector<double>& times,
                         const std::vector<double>& regrets) {
  std::vector<std::size_t> by_cost = ranked_by(results, usd_for_work);
  std::erase_if(by_cost, [&](std::size_t index) { return standing_of(results[index]) != Standing::as_asked; });
  if (by_cost.empty()) return {.sentence = "No variant can run the job as asked, so none is recommended."};
  const auto named = [&](std::size_t index) { return name_words(results[index].name()); };
  if (by_cost.size() == 1) {
    return {.choice = by_cost[0],
            .sentence = fmt::format("Choose {}: no other variant can run the job as asked.", named(by_cost[0]))};
  }
  std::size_t cheapest = by_cost.front();
  for (const std::size_t index : by_cost) {
    if (ratios.cost(index, by_cost.front()).value >= 1 + twin_costs) break;
    if (regrets[index] * (1 + twin_costs) < regrets[cheapest]) cheapest = index;
  }
  std::size_t choice = cheapest;
  for (const std::size_t index : by_cost) {
    const Ratio cost = ratios.cost(index, cheapest);
    if (std::log(cost.value) > ratios.site_spread()) break;
    const auto surely_faster_than = [&](std::size_t other) {
      return times[other] / times[index] - 1 > ratios.margin(index, other);
    };
    if (cost.may_be_even() && surely_faster_than(cheapest) && surely_faster_than(choice)) choice = index;
  }
  const std::size_t rival = choice != cheapest ? cheapest : rival_of(choice, by_cost, results, ratios);
  const Ratio cost = ratios.cost(rival, choice);
  Recommendation advice{choice, rival, choice != cheapest, choice == cheapest && cost.may_be_even()};
  advice.sentence = advice_sentence(advice, named(choice), named(rival), cost, times[rival] / times[choice]);
  return advice;
}

}  // namespace rackcast
