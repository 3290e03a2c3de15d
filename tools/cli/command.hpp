#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tools/cli/answer.hpp"
#include "tools/cli/options.hpp"

namespace rackcast {

// How many arguments follow a command.
enum class Takes { nothing, one, at_most_one, one_or_more, any };

// Commands and flags are declared once, as data: the parser, the help and the shells' completions all read them.

struct Flag {
  std::string_view name;   // "--html"
  std::string_view value;  // what follows it, for the help: "FILE"; empty for a switch
  std::string_view meaning;
  std::variant<bool Options::*, std::string Options::*, std::vector<std::string> Options::*> field;
  std::string_view choices{};  // the values it takes, between spaces, where they are few
  std::string_view letter{};   // "-o"
};

struct Command {
  std::string_view name;
  Takes takes = Takes::nothing;
  std::string_view argument;  // "FILE"
  std::string_view summary;
  std::string_view details;
  std::vector<std::string_view> examples;
  std::vector<Flag> flags;
  Answer (*perform)(const Options&) = nullptr;
};

std::span<const Command> all_commands();
// Throws InputError, with the nearest name.
const Command& find_command(std::string_view name);

// The words after the command's name. Throws InputError for a flag or a count of arguments that it does not take.
Options parse_options(const Command& command, const std::vector<std::string>& words);

std::string program_help(int width);
std::string command_help(const Command& command, int width);
// "bash", "zsh" or "fish". Throws InputError for any other.
std::string completion_script(std::string_view shell);

}  // namespace rackcast
