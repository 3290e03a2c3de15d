#include "scenarios/study/decisions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

namespace rackcast {
namespace {

constexpr std::size_t sensitivities_shown = 3;
constexpr double farthest_move = 10;  // as a factor, either way
constexpr double rented_horizon_months = 36;

// A candidate reduced to the figures that its cost for a unit of work follows from. Prices are the whole cluster's.
// Where the job pays for a part of that, the rest is taken to do as much for the money.
struct Offer {
  CostBasis basis;
  CostSettings settings;
  double rent = 0;  // of a GPU for an hour
  double speed = 1;
  double goodput = 1;
  double copies = 1;  // of the job, that would pay for the whole cluster

  double job_rate() const { return speed * goodput; }
  double work_rate() const { return job_rate() * copies; }
  HourlyCost hourly() const {
    CostBasis rented = basis;
    rented.rent_usd_per_hour = rent * basis.gpus;
    return hourly_cost(rented, settings);
  }
  double unit_cost() const { return hourly().total() / work_rate(); }
  double capital() const { return settings.owned ? basis.capital_usd() : 0; }
};

Offer offer_of(const Candidate& candidate) {
  const EconomicsResult& result = *candidate.economics;
  const CostResult& cost = result.cost;
  const bool counted = result.output.per_second > 0;
  Offer offer{cost.basis, cost.settings, cost.basis.rent_usd_per_hour / cost.basis.gpus,
              counted ? result.output.per_second : candidate.work_per_s, counted ? result.goodput : 1};
  offer.settings.quotes.clear();
  const double charged = hourly_cost(cost.charged(), cost.settings).total();
  offer.copies = charged > 0 ? offer.hourly().total() / charged : 1 / cost.charged_share;
  return offer;
}

// The dearer cluster earns its extra work, valued at what that work costs on the other, less its extra running costs.
Payback payback_of(const Offer& dearer, const Offer& least, double extra_capital) {
  const double used_hours = hours_per_month * dearer.settings.utilization;
  const double least_hours = hours_per_month * least.settings.utilization;
  Payback payback;
  payback.extra_capital_usd = extra_capital;
  payback.gain_usd_per_month = (dearer.work_rate() * used_hours - least.work_rate() * least_hours) * least.unit_cost() -
                               (dearer.hourly().operating() * used_hours - least.hourly().operating() * least_hours);
  payback.months =
      months_to_repay(extra_capital, payback.gain_usd_per_month, dearer.settings.ownership.cost_of_capital);
  return payback;
}

void find_paybacks(Decisions& decisions, std::span<const Candidate> candidates, const std::vector<Offer>& offers) {
  const auto capital = [&](std::size_t index) { return candidates[index].economics->cost.basis.capital_usd(); };
  std::optional<std::size_t> least;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    if (!offers[index].settings.owned) continue;
    if (!least || capital(index) < capital(*least)) least = index;
  }
  for (std::size_t index = 0; least && index < offers.size(); ++index) {
    if (!offers[index].settings.owned || capital(index) <= capital(*least)) continue;
    Payback payback = payback_of(offers[index], offers[*least], capital(index) - capital(*least));
    payback.candidate = index;
    payback.against = *least;
    decisions.paybacks.push_back(payback);
  }
}

void find_break_evens(Decisions& decisions, const std::vector<Offer>& offers, const std::vector<std::size_t>& by_cost) {
  const auto owned =
      std::find_if(by_cost.begin(), by_cost.end(), [&](std::size_t index) { return offers[index].settings.owned; });
  if (owned == by_cost.end()) return;
  const Offer& own = offers[*owned];
  for (std::size_t index = 0; index < offers.size(); ++index) {
    const Offer& other = offers[index];
    if (other.settings.owned) continue;
    const double rent = other.hourly().rent * own.work_rate() / other.work_rate();  // for an owned hour's work
    const bool reserved = other.settings.rental.reserved();
    decisions.break_evens.push_back(
        {*owned, index,
         break_even_share(own.hourly(), own.settings.utilization, reserved ? rent : 0, reserved ? 0 : rent)});
  }
}

// The cost of an hour is a line in the network's price, so two points of it give the price at which the costs meet.
NetworkPremium premium_of(const Offer& dearer, const Offer& other, const CostResult& cost) {
  Offer free = dearer;
  free.basis.network_usd = 0;
  const double share_of_price = (other.unit_cost() - free.unit_cost()) / (dearer.unit_cost() - free.unit_cost());
  return {.speed = dearer.job_rate() / other.job_rate(),
          .network_usd = cost.basis.network_usd,
          .break_even_usd = cost.basis.network_usd * share_of_price};
}

void find_premiums(Decisions& decisions, std::span<const Candidate> candidates, const std::vector<Offer>& offers) {
  const auto price = [&](std::size_t index) { return candidates[index].economics->cost.basis.network_usd; };
  std::map<std::string, std::size_t> firsts;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    if (!offers[index].settings.owned || !candidates[index].can_win) continue;
    const std::size_t first = firsts.try_emplace(candidates[index].setting, index).first->second;
    if (price(index) == price(first)) continue;
    const auto [dearer, other] = price(first) > price(index) ? std::pair(first, index) : std::pair(index, first);
    NetworkPremium premium = premium_of(offers[dearer], offers[other], candidates[dearer].economics->cost);
    premium.candidate = dearer;
    premium.against = other;
    premium.other_network_usd = price(other);
    if (std::isfinite(premium.break_even_usd)) decisions.premiums.push_back(premium);
  }
}

struct VerdictInput {
  const char* name;
  const char* unit;
  bool shared;  // moves for both candidates together
  double highest;
  double& (*field)(Offer&);
};

constexpr double unbounded = 1e300;
constexpr std::array<VerdictInput, 9> verdict_inputs{{
    {"speed", "per_s", false, unbounded, [](Offer& offer) -> double& { return offer.speed; }},
    {"server price", "usd", false, unbounded, [](Offer& offer) -> double& { return offer.basis.server_usd; }},
    {"network price", "usd", false, unbounded, [](Offer& offer) -> double& { return offer.basis.network_usd; }},
    {"rent", "usd_per_gpu_hour", false, unbounded, [](Offer& offer) -> double& { return offer.rent; }},
    {"utilization", "share", true, 1, [](Offer& offer) -> double& { return offer.settings.utilization; }},
    {"hardware life", "years", true, 15, [](Offer& offer) -> double& { return offer.settings.ownership.years; }},
    {"cost of capital", "share", true, 1,
     [](Offer& offer) -> double& { return offer.settings.ownership.cost_of_capital; }},
    {"electricity price", "usd_per_kwh", true, unbounded,
     [](Offer& offer) -> double& { return offer.settings.ownership.usd_per_kwh; }},
    {"price of space", "usd_per_kw_month", true, unbounded,
     [](Offer& offer) -> double& { return offer.settings.ownership.space_usd_per_kw_month; }},
}};

using Finalists = std::array<Offer, 2>;  // the winner, then the runner-up

// The runner-up's cost over the winner's, with an input of `side` scaled: below 1, the verdict has flipped.
double margin_with(Finalists pair, const VerdictInput& input, std::size_t side, double factor) {
  input.field(pair.at(side)) *= factor;
  if (input.shared) input.field(pair.at(1 - side)) *= factor;
  return pair[1].unit_cost() / pair[0].unit_cost();
}

std::optional<double> flipping_factor(const Finalists& pair, const VerdictInput& input, std::size_t side,
                                      double value) {
  for (double flipped : {1 / farthest_move, std::min(farthest_move, input.highest / value)}) {
    if (!(margin_with(pair, input, side, flipped) < 1 - 1e-12)) continue;
    double holds = 1;
    for (int halving = 0; halving < 30; ++halving) {
      const double middle = std::sqrt(holds * flipped);
      (margin_with(pair, input, side, middle) < 1 ? flipped : holds) = middle;
    }
    return flipped;
  }
  return std::nullopt;
}

void find_sensitivities(Decisions& decisions, const std::vector<Offer>& offers) {
  const std::array<std::size_t, 2> indices{decisions.cheapest, decisions.runner_up};
  Finalists pair{offers[indices[0]], offers[indices[1]]};
  const double margin = pair[1].unit_cost() / pair[0].unit_cost();
  if (!std::isfinite(margin)) return;
  const auto nearness = [](const Sensitivity& one) {
    return std::pair(one.flips_at ? std::abs(std::log(*one.flips_at / one.value)) : unbounded, -std::abs(one.effect));
  };
  for (const VerdictInput& input : verdict_inputs) {
    // The two sides of an input mirror each other, so only the nearer is kept.
    std::optional<Sensitivity> nearest;
    for (std::size_t side = 0; side < 2; ++side) {
      if (input.shared && !pair.at(side).settings.owned && pair.at(1 - side).settings.owned) continue;
      Sensitivity one{input.name, input.unit, input.field(pair.at(side)),
                      margin_with(pair, input, side, 1.1) / margin - 1};
      if (std::abs(one.effect) < 1e-9) continue;
      if (!input.shared) one.input += " of " + decisions.names[indices.at(side)];
      if (const auto factor = flipping_factor(pair, input, side, one.value)) one.flips_at = one.value * *factor;
      if (!nearest || nearness(one).first < nearness(*nearest).first - 1e-6) nearest = one;
    }
    if (nearest) decisions.sensitivities.push_back(*nearest);
  }
  std::sort(decisions.sensitivities.begin(), decisions.sensitivities.end(),
            [&](const Sensitivity& a, const Sensitivity& b) {
              return std::pair(nearness(a), a.input) < std::pair(nearness(b), b.input);
            });
  decisions.sensitivities.resize(std::min(decisions.sensitivities.size(), sensitivities_shown));
}

void draw_cost_curves(Decisions& decisions, const std::vector<Offer>& offers) {
  double work_a_month = unbounded;
  for (const Offer& offer : offers) {
    work_a_month = std::min(work_a_month, offer.work_rate() * hours_per_month * offer.settings.utilization);
    if (offer.settings.owned) {
      decisions.horizon_months = std::max(decisions.horizon_months, 12 * offer.settings.ownership.years);
    }
  }
  if (decisions.horizon_months == 0) decisions.horizon_months = rented_horizon_months;
  for (std::size_t index = 0; index < offers.size(); ++index) {
    const Offer& offer = offers[index];
    const HourlyCost hourly = offer.hourly();
    const bool paid_by_use = !offer.settings.owned && !offer.settings.rental.reserved();
    const double by_use = paid_by_use ? hourly.rent : hourly.power;
    const double standing = (hourly.operating() + hourly.financing - by_use) * offer.settings.utilization;
    decisions.curves.push_back(
        {index, offer.capital(), standing * hours_per_month + by_use * work_a_month / offer.work_rate()});
  }
}

Json number_or_null(const std::optional<double>& number) { return number ? Json(*number) : Json(); }

}  // namespace

Sensitivity winning_price(const Candidate& cheaper, const Candidate& dearer) {
  const Offer offer = offer_of(dearer);
  const bool owned = offer.settings.owned;
  Sensitivity price{owned ? "price" : "rent", owned ? "usd" : "usd_per_gpu_hour", owned ? offer.capital() : offer.rent};
  Offer free = offer;
  free.basis.server_usd = free.basis.network_usd = free.basis.other_usd = free.rent = 0;
  // The cost of the work is a line in the price.
  const double share = (offer_of(cheaper).unit_cost() - free.unit_cost()) / (offer.unit_cost() - free.unit_cost());
  if (share > 0 && std::isfinite(share)) price.flips_at = price.value * share;
  return price;
}

std::vector<Sensitivity> winning_terms(const Candidate& cheaper, const Candidate& dearer) {
  Finalists pair{offer_of(cheaper), offer_of(dearer)};
  const std::size_t side = pair[0].settings.owned || !pair[1].settings.owned ? 0 : 1;
  std::vector<Sensitivity> terms;
  for (const VerdictInput& input : verdict_inputs) {
    const double value = input.field(pair.at(side));
    if (!input.shared || value <= 0) continue;
    if (const std::optional<double> factor = flipping_factor(pair, input, side, value)) {
      terms.push_back({.input = input.name, .unit = input.unit, .value = value, .flips_at = value * *factor});
    }
  }
  return terms;
}

Decisions decide(std::span<const Candidate> candidates, std::optional<std::array<std::size_t, 2>> finalists) {
  Decisions decisions;
  for (const Candidate& candidate : candidates) decisions.names.push_back(candidate.name);
  const auto unpriced = [](const Candidate& candidate) { return candidate.economics == nullptr; };
  if (candidates.size() < 2 || std::any_of(candidates.begin(), candidates.end(), unpriced)) return decisions;
  std::vector<Offer> offers;
  std::ranges::transform(candidates, std::back_inserter(offers), offer_of);
  std::vector<std::size_t> by_cost(offers.size());
  std::iota(by_cost.begin(), by_cost.end(), 0);
  std::ranges::stable_sort(
      by_cost, {}, [&](std::size_t index) { return std::pair(!candidates[index].can_win, offers[index].unit_cost()); });
  decisions.cheapest = finalists ? finalists->front() : by_cost[0];
  decisions.runner_up = finalists ? finalists->back() : by_cost[1];
  find_paybacks(decisions, candidates, offers);
  find_break_evens(decisions, offers, by_cost);
  find_premiums(decisions, candidates, offers);
  if (candidates[decisions.runner_up].can_win) find_sensitivities(decisions, offers);
  draw_cost_curves(decisions, offers);
  return decisions;
}

void add_decisions_json(Json& document, const Decisions& decisions) {
  for (const Payback& payback : decisions.paybacks) {
    Json& cost = document["results"][payback.candidate]["cost"];
    cost["payback_months"] = number_or_null(payback.months);
    cost["payback_against"] = decisions.names[payback.against];
  }
  Json break_evens = Json::array();
  for (const BreakEven& break_even : decisions.break_evens) {
    Json& line = break_evens.emplace_back();
    line["owned"] = decisions.names[break_even.owned];
    line["rented"] = decisions.names[break_even.rented];
    line["utilization"] = number_or_null(break_even.utilization);
  }
  Json sensitivities = Json::array();
  for (const Sensitivity& sensitivity : decisions.sensitivities) {
    Json& line = sensitivities.emplace_back();
    line["input"] = sensitivity.input;
    line["unit"] = sensitivity.unit;
    line["value"] = sensitivity.value;
    line["effect_of_10_percent"] = sensitivity.effect;
    line["flips_at"] = number_or_null(sensitivity.flips_at);
  }
  Json premiums = Json::array();
  for (const NetworkPremium& premium : decisions.premiums) {
    Json& line = premiums.emplace_back();
    line["dearer"] = decisions.names[premium.candidate];
    line["against"] = decisions.names[premium.against];
    line["speed"] = premium.speed;
    line["network_usd"] = premium.network_usd;
    line["premium_usd"] = premium.premium_usd();
    line["break_even_network_usd"] = premium.break_even_usd;
    line["break_even_premium_usd"] = premium.break_even_premium_usd();
  }
  Json& json = document["decisions"];
  json["network_premiums"] = std::move(premiums);
  json["break_even"] = std::move(break_evens);
  json["sensitivities"] = std::move(sensitivities);
}

}  // namespace rackcast
