#pragma once

#include <string>
#include <vector>

#include "scenarios/study/result.hpp"

// The sentences that say why two results differ, or why they do not.

namespace rackcast {

// The share of its time in which it waits for transfers.
double exposed_communication(const Summary& summary);

// The parts in which `slow` loses most to `fast`, for the same work: "210 ms more in the pipeline bubble and 40 ms
// more in attention, against 90 ms less in the optimizer". Empty where no part stands out.
std::string lost_parts(const Summary& fast, const Summary& slow);

// The parts, the failures, the plans and the links that make `slow` the slower.
std::vector<std::string> explain_gap(const Result& fast, const Result& slow);

// Why what differs between two scenarios leaves their speed the same.
std::string explain_tie(const Result& a, const Result& b);

}  // namespace rackcast
