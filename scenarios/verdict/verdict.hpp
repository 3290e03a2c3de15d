#pragma once

#include <string>
#include <vector>

#include "scenarios/study/result.hpp"
#include "scenarios/verdict/factors.hpp"
#include "scenarios/verdict/overturns.hpp"

namespace rackcast {

// Results that cannot be told from the first of their tier, the best first. One that falls short is in none.
using Tiers = std::vector<std::vector<std::size_t>>;

struct AgainstFirst {
  Ratio speed, cost;
};

// A kind with a `judge` of its own fills in the members down to `times`.
struct Verdict {
  std::size_t fastest = 0, cheapest = 0;  // indices of results
  std::size_t runner_up = 0;              // the second fastest
  bool has_winner = true;                 // otherwise none does what was asked, and the indices are of the nearest
  bool too_close_to_call = false;
  double gap = 0;     // the runner-up's time over the fastest's, less one
  double margin = 0;  // the gap that the model's error, the site and the routing's hashes could make
  // One on speed, one on cost, and then why.
  std::vector<std::string> sentences;
  std::vector<double> times{};  // that speed goes by, for each result; left empty, the time for the work

  Recommendation advice{};
  std::vector<AgainstFirst> against_first{};
  Tiers speed_tiers{}, cost_tiers{};
  std::vector<Factor> factors{};
  std::vector<Overturn> overturns{};

  // The answer in a sentence.
  const std::string& headline() const { return advice.sentence.empty() ? sentences.front() : advice.sentence; }
  // All of it in words.
  std::string reason() const;
};

// Of results with one kind of workload.
Verdict judge(const std::vector<Result>& results);

}  // namespace rackcast
