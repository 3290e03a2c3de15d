#pragma once

#include <span>
#include <vector>

#include "scenarios/study/result.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// A row of WorkloadView::assumptions.
std::vector<Cell> model_assumption(const Transformer& model);

// The close of an HTML report: what the results rest on, with sources, and their resolved scenarios.
void add_assumptions(Document& document, std::span<const Result> results);
// Its last section alone, to which the caller adds the scenarios.
void open_resolved_scenarios(Document& document);

}  // namespace rackcast
