#include "calibrate/fit/pair_fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "calibrate/fit/validation.hpp"

namespace rackcast {
namespace {

constexpr std::size_t fewest_pairs_to_fit = 50;
constexpr double pair_coverage = 0.9;
// Errors follow Student's t, as in the fit of parameters, so that a wild pair pulls little. 90% lie within 2.353 of its
// scale.
constexpr double pair_freedom = 3;
constexpr double scales_in_spread = 2.353;
// Each prior counts as this many pairs, which keeps a rare difference from looking free of error.
constexpr double prior_pairs = 2;
constexpr int spread_rounds = 40;

using PairSet = std::vector<const MeasuredPair*>;

// Expectation-maximisation: each pair's squared error is dealt to its differences by their shares of its variance.
ByDifference improved(const ByDifference& spreads, const PairSet& pairs) {
  ByDifference seen{}, expected{};
  for (const MeasuredPair* pair : pairs) {
    const double whole = combined_spread(pair->amounts, spreads);
    const double squared = std::pow(pair->error() * scales_in_spread / whole, 2);
    const double tamed = squared * (pair_freedom + 1) / (pair_freedom + squared);
    for (std::size_t index = 0; index < spreads.size(); ++index) {
      const double part = pair->amounts.at(index) * spreads.at(index) / whole;
      seen.at(index) += part * part * tamed;
      expected.at(index) += part * part;
    }
  }
  ByDifference next{};
  for (std::size_t index = 0; index < next.size(); ++index) {
    next.at(index) = std::sqrt((std::pow(spreads.at(index), 2) * seen.at(index) +
                                std::pow(known_differences.at(index).prior, 2) * prior_pairs) /
                               (expected.at(index) + prior_pairs));
  }
  return next;
}

// A difference that no pair has is left out.
PairSpreads::mapped_type fit_spreads(const PairSet& pairs) {
  ByDifference spreads = spreads_for("", {});
  for (int round = 0; round < spread_rounds; ++round) spreads = improved(spreads, pairs);
  std::vector<double> misses;
  misses.reserve(pairs.size());
  for (const MeasuredPair* pair : pairs) {
    misses.push_back(std::abs(pair->error()) / combined_spread(pair->amounts, spreads));
  }
  const double scale = quantile_of(std::move(misses), pair_coverage);
  PairSpreads::mapped_type named;
  for (std::size_t index = 0; index < spreads.size(); ++index) {
    if (std::ranges::none_of(pairs, [&](const MeasuredPair* pair) { return pair->amounts.at(index) > 0; })) continue;
    named.emplace(known_differences.at(index).name, std::round(spreads.at(index) * scale * 1e4) / 1e4);
  }
  return named;
}

// Without the family of `left_out`, and then only what its interval needs.
PairSpreads fit_workloads(const std::vector<MeasuredPair>& pairs, const MeasuredPair* left_out) {
  std::map<std::string, PairSet> by_workload;
  for (const MeasuredPair& pair : pairs) {
    const bool needed = left_out == nullptr || (pair.family != left_out->family &&
                                                (pair.workload == left_out->workload || pair.workload == "training"));
    if (needed) by_workload[pair.workload].push_back(&pair);
  }
  PairSpreads fitted;
  for (const auto& [workload, own] : by_workload) {
    if (own.size() >= fewest_pairs_to_fit) fitted[workload] = fit_spreads(own);
  }
  return fitted;
}

PairScore score_set(const std::string& workload, const std::string& set, const PairSet& pairs) {
  PairScore found{workload, set, static_cast<int>(pairs.size())};
  std::vector<double> errors, half_widths;
  for (const MeasuredPair* pair : pairs) {
    errors.push_back(std::abs(std::expm1(pair->error())));
    half_widths.push_back(std::sinh(pair->spread));
    if (std::abs(pair->error()) <= pair->spread) ++found.covered;
    if (std::abs(pair->predicted) <= pair->spread) continue;
    ++found.called;
    if (pair->predicted * pair->measured < 0) ++found.wrong;
  }
  found.covered /= found.count;
  found.median = quantile_of(errors, 0.5);
  found.p90 = quantile_of(errors, 0.9);
  found.median_half_width = quantile_of(half_widths, 0.5);
  return found;
}

}  // namespace

PairSpreads fit_pair_spreads(const std::vector<MeasuredPair>& pairs) { return fit_workloads(pairs, nullptr); }

PairReport score_pairs(std::vector<MeasuredPair> pairs, const Profile& profile) {
  std::map<std::pair<std::string, std::string>, ByDifference> by_family;
  std::vector<std::string> workloads;
  for (MeasuredPair& pair : pairs) {
    const auto [known, is_new] = by_family.try_emplace({pair.workload, pair.family});
    if (is_new) {
      known->second =
          profile.pair_spreads.empty()
              ? spreads_for(pair.workload, {.errors = profile.errors, .pair_spreads = fit_workloads(pairs, &pair)})
              : spreads_for(pair.workload, profile);
    }
    pair.spread = combined_spread(pair.amounts, known->second);
    if (std::ranges::count(workloads, pair.workload) == 0) workloads.push_back(pair.workload);
  }
  std::ranges::sort(workloads, std::greater{});
  PairReport report;
  for (const std::string& workload : workloads) {
    PairSet named, between_gpus, all;
    for (const MeasuredPair& pair : pairs) {
      if (pair.workload != workload) continue;
      all.push_back(&pair);
      if (pair.between_gpus()) between_gpus.push_back(&pair);
      if (pair.differs.empty()) continue;
      named.push_back(&pair);
      report.named.push_back(pair);
    }
    for (const auto& [name, set] : {std::pair{"named", &named}, {"between_gpus", &between_gpus}, {"all", &all}}) {
      if (!set->empty()) report.scores.push_back(score_set(workload, name, *set));
    }
  }
  return report;
}

Json pair_report_json(const PairReport& report) {
  Json summary = Json::array();
  for (const PairScore& entry : report.scores) {
    summary.push_back({{"workload", entry.workload},
                       {"set", entry.set},
                       {"count", entry.count},
                       {"median_error", entry.median},
                       {"p90_error", entry.p90},
                       {"covered", entry.covered},
                       {"median_half_width", entry.median_half_width},
                       {"winners_called", entry.called},
                       {"wrong_winners", entry.wrong}});
  }
  Json named = Json::array();
  for (const MeasuredPair& pair : report.named) {
    named.push_back(
        {{"a", pair.a},
         {"b", pair.b},
         {"differs", pair.differs},
         {"measured_speed", std::exp(pair.measured)},
         {"speed", std::exp(pair.predicted)},
         {"speed_interval", {std::exp(pair.predicted - pair.spread), std::exp(pair.predicted + pair.spread)}}});
  }
  return {{"summary", std::move(summary)}, {"named", std::move(named)}};
}

}  // namespace rackcast
