
#include "library/commands/reference.hpp"
#include "scenarios/schema/schema.hpp"
#include "sim/error.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/commands.hpp"
#include "tools/report/views/catalog_view.hpp"

namespace rackcast {

Answer perform_catalog(const Options& options) {
  const command::CatalogListing listing = command::catalog(options.arguments.empty() ? "" : options.arguments[0]);
  return {catalog_view(listing.entries, listing.named), command::json_of(listing)};
}

Answer perform_examples(const Options& options) {
  if (!options.arguments.empty()) {
    const command::Example example = command::find_example(options.arguments[0]);
    if (options.csv || !options.html.empty()) {
      refuse(options.csv ? "--csv" : "--html", "", "this prints the example's file, not its answer",
             "use rackcast compare " + example.name);
    }
    return {.verbatim = options.json ? command::json_of(example) : std::string(example.text)};
  }
  Table table{.columns = {{"Example", "name"}, {"Command", "command"}, {"Question", "title"}}};
  const std::vector<command::ExampleLine> lines = command::examples();
  for (const command::ExampleLine& line : lines) table.rows.push_back({line.name, line.command, line.title});
  Answer answer{.json = command::json_of(lines)};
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
