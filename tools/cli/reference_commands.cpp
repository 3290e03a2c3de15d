
#include "library/commands/reference.hpp"
#include "scenarios/schema/schema.hpp"
#include "sim/error.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/context_of.hpp"

namespace rackcast {

Answer perform_catalog(const Options& options) { return answer_to("catalog", options); }

Answer perform_examples(const Options& options) {
  if (!options.arguments.empty()) {
    const command::Example example = command::find_example(options.arguments[0]);
    if (options.csv || !options.html.empty()) {
      refuse(options.csv ? "--csv" : "--html", "", "this prints the example's file, not its answer",
             "use rackcast compare " + example.name);
    }
    return {.verbatim = options.json ? command::json_of(example) : std::string(example.text)};
  }
  return answer_to("examples", options);
}

Answer perform_schema(const Options& /*options*/) { return {.verbatim = scenario_schema()}; }

Answer perform_reference(const Options& /*options*/) { return {.verbatim = scenario_reference()}; }

Answer perform_completion(const Options& options) { return {.verbatim = completion_script(options.arguments[0])}; }

}  // namespace rackcast
