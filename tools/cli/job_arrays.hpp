#pragma once

#include <string>

#include "tools/cli/answer.hpp"
#include "tools/cli/options.hpp"

namespace rackcast {

// What --slurm prints for the command `name`, whose files have been found fit for it.
std::string slurm_script(const std::string& name, const Options& options);

inline bool spreads_work(const Options& options) { return !options.shard.empty() || !options.slurm.empty(); }
// The answer of design, run or compare to --shard or --slurm.
Answer spread_work(const std::string& name, const Options& options);

}  // namespace rackcast
