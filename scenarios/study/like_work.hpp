#pragma once

#include "scenarios/study/compare.hpp"

namespace rackcast {

// Scenarios are like when they have one kind of workload and, for pipelines, count one kind of item. Throws InputError
// where there are several scenarios and no two are like.
std::vector<ComparisonGroup> group_like_work(const std::vector<Scenario>& scenarios);

// Judges each of `comparison.groups` apart. The whole's verdict names the winners of the first, and tells of all.
void judge_groups(Comparison& comparison);

// The verdict and the decisions, from the results.
void conclude(Comparison& comparison);

}  // namespace rackcast
