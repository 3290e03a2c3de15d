#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/verdict/ratios.hpp"

namespace rackcast {

// Costs this near are the same but for the rounding of a simulation.
constexpr double twin_costs = 0.001;

struct Recommendation {
  std::optional<std::size_t> choice;  // none where no variant does what was asked
  std::optional<std::size_t> rival;   // the runner-up for the money, where another does
  bool for_speed = false;             // the rival is a little cheaper, and surely slower
  bool close_call = false;            // the rival's cost cannot be told from the choice's
  std::string sentence;
};

// The variant that does the work for the least. Of several that cost the same, it is that with the least of `regrets`;
// and one that is surely faster wins where it costs more by less than two sites differ. `times` are what speed goes by.
Recommendation recommend(const std::vector<Result>& results, const Ratios& ratios, const std::vector<double>& times,
                         const std::vector<double>& regrets);

}  // namespace rackcast
