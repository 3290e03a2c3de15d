#include "library/commands/scenario_input.hpp"

#include "scenarios/catalog/embedded_file.hpp"
#include "scenarios/keys/names.hpp"
#include "sim/error.hpp"

namespace rackcast::command {
namespace {

std::string_view without_json_suffix(std::string_view name) {
  return name.ends_with(".json") ? name.substr(0, name.size() - 5) : name;
}

std::string_view example_name(const EmbeddedFile& file) {
  return without_json_suffix(file.path.substr(file.path.rfind('/') + 1));
}

std::vector<std::string_view> example_names() {
  std::vector<std::string_view> names;
  for (const EmbeddedFile& file : example_files()) names.push_back(example_name(file));
  return names;
}

}  // namespace

std::vector<Example> all_examples() {
  std::vector<Example> examples;
  for (const EmbeddedFile& file : example_files()) examples.push_back({std::string(example_name(file)), file.text});
  return examples;
}

Example find_example(const std::string& name) {
  for (const Example& example : all_examples()) {
    if (same_name(example.name, without_json_suffix(name))) return example;
  }
  refuse(name, "", "there is no such example", suggest_name(without_json_suffix(name), example_names()));
}

ScenarioFile open_scenario(const std::string& path, const Context& context) {
  const LoadOptions& load = context.load;
  const bool bare_name = path != "-" && path.find('/') == std::string::npos;
  if (!bare_name || context.files().exists(path)) return ScenarioFile::load(path, load);

  for (const Example& example : all_examples()) {
    if (!same_name(example.name, without_json_suffix(path))) continue;
    // "budget.json" may well be the user's own file, in another folder.
    if (path.ends_with(".json") && context.notice) {
      context.notice("there is no file " + path + " here, so this is the built-in example");
    }
    return ScenarioFile::parse(example.text, example.name + ".json", load);
  }
  const std::string nearest(nearest_name(without_json_suffix(path), example_names()));
  throw InputError({.file = path,
                    .problem = "there is no such file or example",
                    .remedy = nearest.empty() ? "check the path, or see rackcast examples"
                                              : "did you mean the example " + nearest + "?"});
}

Scenario chosen_scenario(const ScenarioFile& file, const Context& context) {
  const std::vector<std::string>& names = file.variant_names();
  if (context.variant.empty()) {
    try {
      return file.base();
    } catch (const InputError& error) {
      if (!file.has_variants()) throw;
      file.variant(0);  // a fault that the variants share is reported as it is
      Fault fault = error.fault();
      fault.remedy += "; or, as the variants complete this scenario, use rackcast compare or --variant NAME";
      throw InputError(fault);
    }
  }
  for (const bool exactly : {true, false}) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (exactly ? names[i] == context.variant : same_name(names[i], context.variant)) return file.variant(i);
    }
  }
  throw InputError({file.path(), "--variant", context.variant, "the file has no such variant",
                    suggest_name(context.variant, {names.begin(), names.end()})});
}

}  // namespace rackcast::command
