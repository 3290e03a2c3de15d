#include <fmt/core.h>

#include "library/commands/starter.hpp"
#include "scenarios/io/files.hpp"
#include "sim/error.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/context_of.hpp"
#include "tools/cli/output.hpp"

namespace rackcast {

Answer perform_init(const Options& options) {
  command::StarterChoices choices = starter_choices_of(options);
  choices.from = options.from;
  choices.from.insert(choices.from.end(), options.arguments.begin(), options.arguments.end());
  for (const std::string& input : choices.from) {
    if (same_plain_file(input, options.output)) {
      refuse("--output", options.output, "writing there would destroy an input", "give the scenario a file of its own");
    }
  }
  choices.output = options.output;
  const std::string text = command::init(choices, context_of(options));
  if (options.output.empty() || options.output == "-") return {.verbatim = text};
  if (!options.force && path_exists(options.output)) {
    refuse("--output", options.output, "the file exists", "choose another name, or add --force to replace it");
  }
  write_atomically(options.output, text);
  tell_user(fmt::format("wrote {0}; next: rackcast compare {0}", options.output));
  return {.verbatim = ""};
}

}  // namespace rackcast
