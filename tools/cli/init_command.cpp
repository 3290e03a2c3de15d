#include <fmt/core.h>

#include "library/commands/starter.hpp"
#include "scenarios/io/files.hpp"
#include "sim/error.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/context_of.hpp"
#include "tools/cli/output.hpp"

namespace rackcast {
namespace {

// A scenario looks for files beside itself, which may not be here.
std::string model_from_output(const Options& options) {
  const std::string path = options.output.find('/') == std::string::npos ? "" : real_path(options.model);
  return path.empty() ? options.model : path;
}

std::optional<std::int64_t> given_count(std::string_view flag, const std::string& text, std::uint64_t most) {
  if (text.empty()) return std::nullopt;
  return static_cast<std::int64_t>(whole_number(flag, text, 0, 1, most));
}

}  // namespace

Answer perform_init(const Options& options) {
  const std::string text = command::init(
      {model_from_output(options), options.gpu, given_count("--gpus", options.gpus, command::most_starter_gpus),
       given_count("--gpus-per-node", options.gpus_per_node, command::most_starter_gpus_per_node), options.technology,
       options.sequence_length, options.global_batch, options.tokens},
      context_of(options));
  if (options.output.empty() || options.output == "-") return {.verbatim = text};
  if (!options.force && path_exists(options.output)) {
    refuse("--output", options.output, "the file exists", "choose another name, or add --force to replace it");
  }
  write_atomically(options.output, text);
  tell_user(fmt::format("wrote {0}; next: rackcast compare {0}", options.output));
  return {.verbatim = ""};
}

}  // namespace rackcast
