#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/schema/schema.hpp"
#include "scenarios/study/result_json.hpp"
#include "sim/error.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/scenario_input.hpp"
#include "tools/report/views/catalog_view.hpp"

namespace rackcast {

Answer perform_catalog(const Options& options) {
  const std::string name = options.arguments.empty() ? "" : options.arguments[0];
  const std::vector<const CatalogEntry*> entries = list_catalog(name);
  const bool named = std::ranges::all_of(
      entries, [&](const CatalogEntry* entry) { return find_in_catalog(entry->section, name) == entry; });
  return {.document = catalog_view(entries, named), .json = json_text(catalog_json(entries))};
}

Answer perform_examples(const Options& options) {
  if (!options.arguments.empty()) {
    const Example example = find_example(options.arguments[0]);
    if (options.csv || !options.html.empty()) {
      refuse(options.csv ? "--csv" : "--html", "", "this prints the example's file, not its answer",
             "use rackcast compare " + example.name);
    }
    return {.verbatim = options.json ? json_text(parse_json(example.text, example.name)) : std::string(example.text)};
  }
  Table table{.columns = {{"Example", "name"}, {"Command", "command"}, {"Question", "title"}}};
  Json listed = Json::array();
  for (const Example& example : all_examples()) {
    const Json file = parse_json(example.text, example.name);
    const std::string title = file.value("name", example.name);
    const char* command = file.contains("design")     ? "design"
                          : file.contains("variants") ? "compare"
                          : file.contains("sweep")    ? "sweep"
                                                      : "run";
    table.rows.push_back({example.name, command, title});
    listed.push_back({{"name", example.name}, {"command", command}, {"title", title}});
  }
  Answer answer{.json = json_text({{"version", result_version}, {"examples", std::move(listed)}})};
  answer.document.add(std::move(table));
  answer.document.add(
      Paragraph{"To answer one: rackcast COMMAND EXAMPLE. To make it your own: rackcast examples EXAMPLE > mine.json",
                Tone::faint});
  return answer;
}

Answer perform_schema(const Options& /*options*/) { return {.verbatim = scenario_schema()}; }

Answer perform_reference(const Options& /*options*/) { return {.verbatim = scenario_reference()}; }

Answer perform_completion(const Options& options) { return {.verbatim = completion_script(options.arguments[0])}; }

}  // namespace rackcast
