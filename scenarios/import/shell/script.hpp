#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reads a bash script for the commands that it would start. Nothing is ever run.
namespace rackcast::shell {

// Stands in a text for each part that only running the script would give.
inline constexpr std::string_view unread_mark = "<unread>";

struct Word {
  std::string text;
  std::string place;    // "train.sh:12"
  std::string unknown;  // why a part of it cannot be told: "$(nproc) is the output of a command"
  std::string doubt;    // why it may not be there at all: it comes from a branch that cannot be decided
};

struct Command {
  std::vector<Word> words;
  std::map<std::string, Word> environment;  // of the variables that were asked for
};

struct Script {
  std::vector<Command> commands;
  std::map<std::string, std::string> written;  // here-documents, by the file that they go to
  std::vector<Word> unused_flags;              // the words of the variables that start with a flag, at the end
};

struct Surroundings {
  std::map<std::string, std::string> variables;  // set before the script starts
  std::vector<std::string> wanted;               // variables to note beside each command
  // The text of a file that the script sources, and of a script that it starts, if it can be had.
  using Fetch = std::function<std::optional<std::string>(const std::string& path)>;
  Fetch source, start;
};

// Throws InputError, with the line, for a broken quote or block, and for a script past the limits on depth and work.
Script read_script(std::string_view text, const std::string& file, const Surroundings& surroundings = {});

}  // namespace rackcast::shell
