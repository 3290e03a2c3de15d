#pragma once

#include <optional>
#include <span>
#include <string>

#include "scenarios/study/decisions.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// "OWNING costs less than RENTING above 44% utilization."
std::string break_even_sentence(const std::string& owning, const std::string& renting,
                                const std::optional<double>& utilization);

// Payback, owning against renting, the inputs that could flip the verdict, and the chart of cumulative cost.
void add_decisions(Document& document, std::span<const Candidate> candidates, const Decisions& decisions);

}  // namespace rackcast
