#pragma once

#include <span>

#include "scenarios/study/decisions.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// For one result: where an hour's price goes, and what failures and checkpoints cost.
void add_cost_sections(Document& document, const EconomicsResult& economics);

// For a comparison: the same side by side, then payback, owning against renting, the inputs that could flip the
// verdict, and the chart of cumulative cost.
void add_cost_comparison(Document& document, std::span<const Candidate> candidates, const Decisions& decisions);

}  // namespace rackcast
