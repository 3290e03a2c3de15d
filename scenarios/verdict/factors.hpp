#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/verdict/ratios.hpp"
#include "scenarios/verdict/varied_keys.hpp"

namespace rackcast {

// What the values of one key are worth, against one of them.
struct Factor {
  struct Range {
    double least = 1, most = 1;
  };
  struct Value {
    std::string label;
    std::vector<std::size_t> variants;
    std::size_t fastest = 0, cheapest = 0;  // its best settings of the other keys
    bool as_asked = true;                   // whether any of its variants does what was asked
    Ratio speed{}, cost{};                  // each side at its best
    std::optional<Range> like_for_like{};   // of the cost, between variants that differ in nothing else
  };

  std::string key;
  std::vector<std::string> changes_with;  // keys that always change with it, and so share its worth
  bool leads = true;                      // the first of such keys
  bool isolated = false;                  // whether two variants differ in it, and in those, alone
  std::size_t base = 0;                   // the value against which the others are measured
  std::vector<Value> values;
};

// Each is measured against its value in the result `favourite`.
std::vector<Factor> weigh_factors(const std::vector<VariedKey>& keys, const std::vector<Result>& results,
                                  const Ratios& ratios, std::size_t favourite);

// For each result, the most by which any of its values ever costs more than another value in its place, as a ratio.
// Of two variants that cost the same, the one with less of this is the safer.
std::vector<double> worst_regrets(const std::vector<VariedKey>& keys, const std::vector<Result>& results);

// For people: "Network", "GPU and precision".
std::string factor_title(const Factor& factor);
// Whether it says more than the ranking of the variants does.
bool is_telling(const Factor& factor);
// One for each telling factor.
std::vector<std::string> factor_sentences(const std::vector<Factor>& factors);
// Of the keys that never change alone; empty where there are none.
std::string tangled_keys_sentence(const std::vector<Factor>& factors);

}  // namespace rackcast
