// The one source that includes CLI11, which is slow to compile.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "scenarios/keys/names.hpp"
#include "sim/error.hpp"
#include "tools/cli/command.hpp"

namespace rackcast {
namespace {

std::string see_help(const Command& command) { return "see rackcast " + std::string(command.name) + " --help"; }

CLI::Option* declare_flag(CLI::App& app, const Flag& flag) {
  const std::string names = std::string(flag.name) + (flag.letter.empty() ? "" : "," + std::string(flag.letter));
  if (flag.value.empty()) return app.add_flag(names)->disable_flag_override();
  return app.add_option(names)
      ->type_name(std::string(flag.value))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

[[noreturn]] void refuse_missing_value(const Flag& flag) {
  const std::string name(flag.name);
  refuse(name, "", "its value is missing", "write " + name + " " + std::string(flag.value));
}

void check_flag_value(const Flag& flag, const std::string& value) {
  if (value.empty() || value.starts_with("--")) refuse_missing_value(flag);  // it has swallowed the next flag
  if (flag.choices.empty()) return;
  const std::vector<std::string> choices = CLI::detail::split(std::string(flag.choices), ' ');
  if (std::ranges::find(choices, value) != choices.end()) return;
  refuse(std::string(flag.name), value, "this is not a value that the flag takes", "use " + join_words(choices, "or"));
}

void store_flag(const Flag& flag, const std::vector<std::string>& values, Options& options) {
  if (values.empty()) return;
  if (const auto* field = std::get_if<bool Options::*>(&flag.field)) {
    options.** field = true;
    return;
  }
  for (const std::string& value : values) check_flag_value(flag, value);
  if (const auto* field = std::get_if<std::string Options::*>(&flag.field)) {
    options.** field = values.back();
  } else {
    options.*std::get<std::vector<std::string> Options::*>(flag.field) = values;
  }
}

[[noreturn]] void refuse_unknown_flag(const Command& command, const std::string& word) {
  const std::string name = word.substr(0, word.find('='));
  std::vector<std::string_view> known;
  known.reserve(command.flags.size());
  for (const Flag& flag : command.flags) known.push_back(flag.name);
  const std::string nearest(nearest_name(name, known));
  refuse(name, "", std::string(command.name) + " has no such flag",
         nearest.empty() ? see_help(command) : "did you mean " + nearest + "?");
}

void check_argument_count(const Command& command, const std::vector<std::string>& arguments) {
  const std::string name(command.name);
  const std::string argument(command.argument);
  if (arguments.empty() && (command.takes == Takes::one || command.takes == Takes::one_or_more)) {
    refuse(name, "", "a " + argument + " is missing", "for example: rackcast " + std::string(command.examples.front()));
  }
  if (command.takes == Takes::one_or_more || command.takes == Takes::any) return;
  const std::size_t most = command.takes == Takes::nothing ? 0 : 1;
  if (arguments.size() <= most) return;
  refuse(arguments[most], "", name + (most == 0 ? " takes only flags" : " takes one " + argument),
         name == "run" ? "to set several files side by side, use rackcast compare" : see_help(command));
}

}  // namespace

Options parse_options(const Command& command, const std::vector<std::string>& words) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<const CLI::Option*> declared;
  declared.reserve(command.flags.size());
  for (const Flag& flag : command.flags) declared.push_back(declare_flag(app, flag));

  const auto end_of_flags = std::ranges::find(words, "--");
  for (const Flag& flag : command.flags) {
    const bool comes_last = !words.empty() && !words.back().empty() && end_of_flags == words.end() &&
                            (words.back() == flag.name || words.back() == flag.letter);
    if (comes_last && !flag.value.empty()) refuse_missing_value(flag);
  }
  try {
    app.parse(std::vector<std::string>(std::make_reverse_iterator(end_of_flags), words.rend()));
  } catch (const CLI::ParseError& error) {
    refuse("", "", error.what(), see_help(command));
  }

  Options options;
  options.arguments = app.remaining();
  for (const std::string& word : options.arguments) {
    if (word.size() > 1 && word[0] == '-') refuse_unknown_flag(command, word);
  }
  if (end_of_flags != words.end()) options.arguments.insert(options.arguments.end(), end_of_flags + 1, words.end());
  for (std::size_t i = 0; i < declared.size(); ++i) store_flag(command.flags[i], declared[i]->results(), options);
  check_argument_count(command, options.arguments);
  return options;
}

}  // namespace rackcast
