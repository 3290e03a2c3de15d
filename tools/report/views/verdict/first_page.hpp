#pragma once

#include "scenarios/study/compare.hpp"
#include "tools/report/document.hpp"

// The first page of a comparison's report, which stands alone for whoever signs the order.

namespace rackcast {

// Of more groups, the first page only names the winners.
constexpr std::size_t most_groups_advised = 4;

// The key figures, the variants' costs, what each factor is worth and what would overturn the recommendation.
void add_advice_sections(Document& document, const Comparison& comparison);
// The same of a comparison in groups, with less of each.
void add_groups_advice_sections(Document& document, const Comparison& comparison);

// The assumptions that matter, and the limits that apply.
void add_caveat_sections(Document& document, const Comparison& comparison);

// A line for each warning, led by the variants that have it unless all do.
std::vector<std::string> named_warnings(const std::vector<const Result*>& results);

}  // namespace rackcast
