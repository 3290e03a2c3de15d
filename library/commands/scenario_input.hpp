#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "library/commands/context.hpp"

namespace rackcast::command {

struct Example {
  std::string name;  // "node-size"
  std::string_view text;
};

std::vector<Example> all_examples();
// With or without ".json". Throws InputError, with the nearest name.
Example find_example(const std::string& name);

// A file, or where there is no such file the example of that name, with the context's overrides.
ScenarioFile open_scenario(const std::string& path, const Context& context);
// The variant that the context names, or else the base scenario.
Scenario chosen_scenario(const ScenarioFile& file, const Context& context);

}  // namespace rackcast::command
