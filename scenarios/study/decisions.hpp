#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scenarios/study/economics.hpp"

namespace rackcast {

struct Candidate {
  std::string name;
  const EconomicsResult* economics = nullptr;
  double work_per_s = 1;  // of a job that counts no output, such as a collective's bytes
  bool can_win = true;    // false where it does not fit, or falls short of what was asked
  std::string setting{};  // the same for those that do one job among the same neighbours on the same nodes
};

// Of an owned candidate that is dearer to buy than the least dear one.
struct Payback {
  std::size_t candidate = 0, against = 0;
  double extra_capital_usd = 0;
  double gain_usd_per_month = 0;
  std::optional<double> months;  // none: never
};

struct BreakEven {
  std::size_t owned = 0, rented = 0;
  std::optional<double> utilization;  // above which owning is cheaper; none: renting wins even at 1
};

// What a dearer network is worth, against that of an owned candidate in the same setting. Prices are the whole
// cluster's.
struct NetworkPremium {
  std::size_t candidate = 0, against = 0;
  double speed = 1;  // as a multiple of the other's, failures counted
  double network_usd = 0, other_network_usd = 0;
  double break_even_usd = 0;  // its network's price at which the same work costs the same; below 0, not even free

  double premium_usd() const { return network_usd - other_network_usd; }
  double break_even_premium_usd() const { return break_even_usd - other_network_usd; }
};

// An input that bears on which of the two cheapest candidates wins.
struct Sensitivity {
  std::string input;  // for people: "server price of RoCE"
  std::string unit;   // "usd", "usd_per_gpu_hour", "usd_per_kwh", "usd_per_kw_month", "years", "share" or "per_s"
  double value = 0;
  double effect = 0;               // on the runner-up's cost over the winner's, of a rise of 10%
  std::optional<double> flips_at;  // none: not within a factor of 10, or the input's range
};

// What a candidate has spent by each month, to deliver the same work as the slowest.
struct CostCurve {
  std::size_t candidate = 0;
  double initial_usd = 0, usd_per_month = 0;
};

struct Decisions {
  std::vector<std::string> names;  // of the candidates, which the indices here refer to
  std::vector<Payback> paybacks;
  std::vector<BreakEven> break_evens;    // the cheapest owned candidate against each rented one
  std::vector<NetworkPremium> premiums;  // between the first of each setting and the rest
  std::size_t cheapest = 0, runner_up = 0;
  std::vector<Sensitivity> sensitivities;  // at most three, the nearest to flipping first
  std::vector<CostCurve> curves;
  double horizon_months = 0;
};

// The sensitivities are between `finalists`, the cheaper first; without them, between the two cheapest.
Decisions decide(std::span<const Candidate> candidates, std::optional<std::array<std::size_t, 2>> finalists = {});

// The price of `dearer`, which is its whole capital or the rent of a GPU-hour, and that at which its work costs what
// the other's does: none where even a gift would not do.
Sensitivity winning_price(const Candidate& cheaper, const Candidate& dearer);
// The inputs that both have and that make `dearer` the cheaper, with the value at which each does.
std::vector<Sensitivity> winning_terms(const Candidate& cheaper, const Candidate& dearer);

// For {"results": [...], "verdict": {...}} with the results in the candidates' order: adds `cost.payback_months` to
// the results that have one, and `decisions` to the document.
void add_decisions_json(Json& document, const Decisions& decisions);

}  // namespace rackcast
