#pragma once

#include "scenarios/verdict/verdict.hpp"

namespace rackcast {

// Of two or more pipelines. Where all keep up with their arrivals, the fastest has the lowest p99 latency; otherwise it
// is one that is not overloaded, with the most items a second.
Verdict judge_dataflows(const std::vector<Result>& results);

}  // namespace rackcast
