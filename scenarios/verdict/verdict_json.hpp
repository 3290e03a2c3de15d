#pragma once

#include "scenarios/keys/json.hpp"
#include "scenarios/verdict/verdict.hpp"

namespace rackcast {

// For {"verdict": {...}, "results": [...]}: adds the recommendation, the tiers, the factors and what would overturn it
// to the verdict, and `against_first` to each result.
void add_advice_json(Json& document, const Verdict& verdict, const std::vector<Result>& results);

}  // namespace rackcast
