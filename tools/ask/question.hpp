#pragma once

#include <optional>
#include <string>
#include <vector>

#include "library/commands/context.hpp"
#include "library/commands/measuring.hpp"
#include "library/commands/studies.hpp"
#include "tools/ask/reply.hpp"

namespace rackcast {

struct QuestionInput {
  std::string path;  // a file, an example's name, or for `catalog` an entry or a section
  // A scenario itself. `path` is then named in errors, and the files that it names are looked for beside that.
  std::optional<std::string> text{};
};

// A command by its name, with its input and its own flags. Those that the commands share are in command::Context.
struct Question {
  // run, compare, plan, sweep, merge, design, parts, export, inspect, calibrate, validate, catalog or examples
  std::string command;
  std::vector<QuestionInput> inputs{};
  int top = command::usual_plans_shown;  // plan
  std::string shard{}, progress_file{};  // sweep; a shard of design, run or compare too
  std::string output{};                  // calibrate's profile, or export's prefix
  command::EvidenceChoice evidence{};    // calibrate and validate, which take their files from here
  std::string cross_validate{};          // validate
};

// The one step that the command line, the server and Python share. Throws InputError or StudyCancelled; a cancelled
// sweep or design may instead give a reply that is not complete.
Reply ask(const Question& question, const command::Context& context);

}  // namespace rackcast
