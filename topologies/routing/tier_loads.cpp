#include "topologies/routing/tier_loads.hpp"

#include <algorithm>
#include <array>

#include "sim/large_array.hpp"

namespace rackcast {
namespace {

Timeline::Counter count_tier(Tier tier, const std::vector<Constraint>& constraints, std::size_t demands,
                             const Execution& execution) {
  std::vector<std::vector<std::pair<std::size_t, double>>> uses(demands);
  for (std::size_t index = 0; index < constraints.size(); ++index) {
    for (const Constraint::Term& term : constraints[index].terms) {
      uses[term.demand].emplace_back(index, term.seconds_per_byte);
    }
  }
  Timeline::Counter counter{tier_name(tier), {{}}};
  std::vector<double> loads(constraints.size());
  std::vector<DataRate> rates(demands);
  for (const RateChange& change : execution.changes) {
    if (uses[change.demand].empty()) continue;
    const DataRate rise = change.rate - std::exchange(rates[change.demand], change.rate);
    for (const auto& [index, seconds_per_byte] : uses[change.demand]) loads[index] += rise.value * seconds_per_byte;
    if (counter.samples.back().at != change.at.seconds()) counter.samples.push_back({change.at.seconds()});
    const double fullest = *std::ranges::max_element(loads);
    counter.samples.back().value = fullest < 1e-9 ? 0 : std::min(1.0, fullest);
  }
  return counter;
}

}  // namespace

std::vector<TierLoad> tier_loads(const Links& links, std::span<const Demand> demands, std::span<const Bytes> moved,
                                 Seconds duration) {
  std::array<TierLoad, tier_count> tiers{};
  // Counts come in whole blocks, which may reach past the last link.
  std::vector<double> busy = large_array<double>(links.size() + CountedLoads::block);
  const auto note = [&](LinkId link, double busy_share, double peak) {
    TierLoad& tier = tiers[static_cast<std::size_t>(links.tier(link))];
    const double mean = std::max(tier.mean, std::min(1.0, busy_share));
    // Many transfers that share a link can fill it further than any does alone.
    tier = {links.tier(link), mean, std::max({tier.peak, mean, peak})};
  };
  std::vector<const CountedLoads*> counted;
  std::vector<double> mean_rates;
  std::vector<double> fastest_rates;
  for (std::size_t id = 0; id < demands.size(); ++id) {
    if (moved[id].value <= 0) continue;
    const double tightest = demands[id].time_alone({1}).value;
    for (const LinkLoad& load : demands[id].loads.listed()) {
      busy[load.link] += load.seconds_per_byte * moved[id].value / duration.value;
      note(load.link, busy[load.link], load.seconds_per_byte / tightest);
    }
    if (demands[id].loads.counted() == nullptr) continue;
    counted.push_back(demands[id].loads.counted());
    mean_rates.push_back((moved[id] / duration).value);
    fastest_rates.push_back(1 / tightest);
  }
  add_counted_loads<double>(counted, mean_rates, busy);
  for (LinkId from = counted.empty() ? links.size() : counted.front()->first, to = 0; from < links.size(); from = to) {
    to = links.end_of_alike(from);
    double peak = 0;
    for (std::size_t index = 0; index < counted.size(); ++index) {
      peak = std::max(peak, counted[index]->most_between(from, to) * counted[index]->unit * fastest_rates[index]);
    }
    note(from, *std::max_element(busy.begin() + from, busy.begin() + to), peak);
  }
  std::vector<TierLoad> used;
  std::ranges::copy_if(tiers, std::back_inserter(used), [](const TierLoad& tier) { return tier.peak > 0; });
  return used;
}

std::vector<Timeline::Counter> tier_counters(const Links& links, std::span<const Demand> demands,
                                             const Execution& execution) {
  std::vector<Timeline::Counter> counters;
  for (int index = 0; index < tier_count; ++index) {
    const auto tier = static_cast<Tier>(index);
    std::vector<Demand> within(demands.size());
    for (std::size_t id = 0; id < demands.size(); ++id) {
      if (execution.moved[id].value <= 0) continue;
      std::ranges::copy_if(demands[id].loads, std::back_inserter(within[id].loads),
                           [&](const LinkLoad& load) { return links.tier(load.link) == tier; });
    }
    const std::vector<Constraint> constraints = binding_constraints(addresses_of(within));
    if (!constraints.empty()) counters.push_back(count_tier(tier, constraints, demands.size(), execution));
  }
  return counters;
}

}  // namespace rackcast
