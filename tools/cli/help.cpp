#include <fmt/core.h>

#include "tools/cli/command.hpp"
#include "tools/report/render.hpp"

namespace rackcast {
namespace {

std::string usage_of(const Command& command) {
  const bool optional = command.takes == Takes::at_most_one || command.takes == Takes::any;
  const bool several = command.takes == Takes::one_or_more || command.takes == Takes::any;
  if (command.takes == Takes::nothing) return std::string(command.name);
  return fmt::format("{} {}{}{}{}", command.name, optional ? "[" : "", command.argument, several ? "..." : "",
                     optional ? "]" : "");
}

}  // namespace

std::string program_help(int width) {
  Document document{.title = "Rackcast predicts how a job runs on a GPU cluster, and what it costs.",
                    .subtitle = "Usage: rackcast COMMAND [FILE...] [FLAGS]"};
  Table table;
  for (const Command& command : all_commands()) table.rows.push_back({usage_of(command), std::string(command.summary)});
  document.section("Commands");
  document.add(std::move(table));
  document.section("To begin");
  document.add(CodeBlock{"",
                         "rackcast compare node-size\n"
                         "rackcast init --model llama-3.1-70b --gpus 512 -o offer.json\n"
                         "rackcast compare offer.json --html report.html"});
  document.section("More");
  document.add(Paragraph{
      "rackcast COMMAND --help gives a command's flags and examples, and rackcast --version the version. A FILE may be "
      "- for standard input. Exit status: 0 answered, 2 the input is at fault, 1 anything else."});
  return render_text(document, {width});
}

std::string command_help(const Command& command, int width) {
  Document document{.title = "Usage: rackcast " + usage_of(command) + (command.flags.empty() ? "" : " [FLAGS]"),
                    .verdict = std::string(command.summary) + ".",
                    .reason = std::string(command.details)};
  Table table;
  for (const Flag& flag : command.flags) {
    table.rows.push_back(
        {fmt::format("{}{}{} {}", flag.letter, flag.letter.empty() ? "" : ", ", flag.name, flag.value),
         flag.choices.empty() ? std::string(flag.meaning) : fmt::format("{} ({})", flag.meaning, flag.choices)});
  }
  document.section("Flags");
  document.add(std::move(table));
  std::string examples;
  for (const std::string_view example : command.examples) examples += fmt::format("rackcast {}\n", example);
  document.section("Examples");
  document.add(CodeBlock{"", examples});
  return render_text(document, {width});
}

}  // namespace rackcast
