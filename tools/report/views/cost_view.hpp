#pragma once

#include <span>

#include "scenarios/study/decisions.hpp"
#include "scenarios/study/result.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// For one result: where an hour's price goes, and what failures and checkpoints cost.
void add_cost_sections(Document& document, const Result& result);

// For a comparison: the same side by side. `processor` is from `processor_noun`.
void add_cost_comparison(Document& document, std::span<const Candidate> candidates, const std::string& processor);

}  // namespace rackcast
