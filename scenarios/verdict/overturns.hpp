#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scenarios/study/decisions.hpp"
#include "scenarios/verdict/recommendation.hpp"

namespace rackcast {

// A change that would make another variant the choice.
struct Overturn {
  // "price", "rent", "utilization" or another term of ownership, "mix", "speed" (which one measurement would show), or
  // "time" (where that matters more than money).
  std::string input;
  std::size_t winner = 0;
  std::string unit;  // of the next two: as a Sensitivity's, or "ratio"
  double value = 0;
  std::optional<double> flips_at;  // none: no value would do
  std::string job;                 // of a mix
  std::string sentence;
};

// `candidates` and `times` are those of the results.
std::vector<Overturn> find_overturns(const Recommendation& advice, const std::vector<Result>& results,
                                     std::span<const Candidate> candidates, const Ratios& ratios,
                                     const std::vector<double>& times);

}  // namespace rackcast
