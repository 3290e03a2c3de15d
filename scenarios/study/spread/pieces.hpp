#pragma once

#include <functional>
#include <vector>

#include "scenarios/study/parallel.hpp"
#include "scenarios/study/spread/study_shard.hpp"
#include "scenarios/study/summary.hpp"

namespace rackcast {

// Does the shard's share of `count` pieces of work, and counts them in it. Once cancelled, it leaves the rest.
void do_shard_pieces(StudyShard& shard, std::size_t count, const StudyControl& control,
                     const std::function<void(std::size_t)>& work);

// Throws InputError unless some scenario's workload splits into pieces, as a queue's does.
void require_pieces(const std::vector<Scenario>& scenarios);
// The shard's share of those pieces. `evaluate` takes what they find from `EvaluateOptions::findings`.
void evaluate_pieces(StudyShard& shard, const std::vector<Scenario>& scenarios, EvaluateOptions options,
                     const StudyControl& control);

}  // namespace rackcast
