#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/summary.hpp"
#include "tools/cli/options.hpp"

namespace rackcast {

struct Example {
  std::string name;  // "node-size"
  std::string_view text;
};

std::vector<Example> all_examples();
// With or without ".json". Throws InputError, with the nearest name.
Example find_example(const std::string& name);

// A file, or where there is no such file the example of that name, with the command line's overrides.
ScenarioFile load_scenario_file(const std::string& path, const Options& options);
// The variant that --variant names, or else the base scenario.
Scenario chosen_scenario(const ScenarioFile& file, const Options& options);

EvaluateOptions evaluate_options(const Options& options);

}  // namespace rackcast
