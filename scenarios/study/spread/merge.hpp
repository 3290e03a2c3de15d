#pragma once

#include <string>
#include <variant>
#include <vector>

#include "scenarios/study/search/sweep.hpp"
#include "scenarios/study/spread/study_shard.hpp"

namespace rackcast {

// A whole sweep; or the question of a design or a replay, with the findings of all its shards.
using MergedShards = std::variant<Sweep, StudyShard>;

// A folder among `paths` stands for the .json files in it. Throws InputError naming the shards that are missing,
// unfinished, damaged or of another study.
MergedShards merge_shards(const std::vector<std::string>& paths, const SharedFiles& files = system_files());

}  // namespace rackcast
