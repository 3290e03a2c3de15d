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

constexpr const char* premiums_heading = "What the dearer network is worth";
void add_network_premiums(Document& document, const Decisions& decisions);

// Payback, owning against renting, those premiums, the inputs that could flip the verdict, and the chart of cumulative
// cost.
void add_decisions(Document& document, std::span<const Candidate> candidates, const Decisions& decisions);

}  // namespace rackcast
