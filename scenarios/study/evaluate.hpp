#pragma once

#include <span>

#include "scenarios/study/result.hpp"

namespace rackcast {

// Time, memory and cost of one scenario, with its plan searched where it asks for that. Pure: the same scenario gives
// the same result, on any thread. Throws InputError, with the scenario's file and line, where it cannot run.
Result evaluate(const Scenario& scenario, const EvaluateOptions& options = {});
// With `profile` in place of the shipped one and the scenario's own. A scenario's `memory` must only ever see one.
Result evaluate(const Scenario& scenario, const Profile& profile, const EvaluateOptions& options = {});

// Fills in `economics` and `warnings` from the rest of the result.
void add_economics(Result& result, bool in_a_mix = false);

// Whether the result, and every job that it is made of, could be timed.
bool ran_whole(const Result& result);
// Restates results of like work as results of the same work, where the first defines it: the first that ran whole.
void measure_alike(std::span<Result* const> results);

}  // namespace rackcast
