#pragma once

#include <string>
#include <variant>
#include <vector>

#include "library/commands/context.hpp"
#include "scenarios/study/search/sweep.hpp"
#include "scenarios/study/spread/design_shards.hpp"
#include "scenarios/study/spread/study_shard.hpp"

namespace rackcast::command {

// Throws InputError where `name`, which is "design", "run" or "compare", cannot split its work on these files.
void check_shards(const std::string& name, const std::vector<ScenarioFile>& files, const Context& context);
// One shard of that work. Once cancelled, it may return what is done.
StudyShard shard(const std::string& name, const std::vector<ScenarioFile>& files, Shard which, const Context& context,
                 const DescribeResult& describe = {});

// The command that shards were made for, to be given these files and this context, which holds their findings.
struct GatheredStudy {
  std::string name;
  std::vector<ScenarioFile> files;
  Context context;
};

std::variant<Sweep, GatheredStudy> merge(const std::vector<std::string>& paths, const Context& context);

// What --shard prints.
std::string json_of(const StudyShard& shard);

}  // namespace rackcast::command
