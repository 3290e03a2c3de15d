#include <unistd.h>

#include <algorithm>
#include <new>

#include "sim/error.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/output.hpp"
#include "tools/cli/output_checks.hpp"
#include "tools/cli/signals.hpp"

namespace rackcast {
namespace {

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

int obey(const std::vector<std::string>& words) {
  if (words.empty()) refuse("", "", "a command is missing", "try rackcast compare node-size, or rackcast --help");
  if (words[0] == "--version" || words[0] == "version") {
    print("rackcast " RACKCAST_VERSION "\n");
    return 0;
  }
  const int width = text_width(STDOUT_FILENO);
  if (words[0] == "help" || asks_for_help(words[0])) {
    const bool names_a_command = words.size() > 1 && !asks_for_help(words[1]);
    print(names_a_command ? command_help(find_command(words[1]), width) : program_help(width));
    return 0;
  }
  const Command& command = find_command(words[0]);
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), asks_for_help)) {
    print(command_help(command, width));
    return 0;
  }
  const Options options = parse_options(command, {words.begin() + 1, words.end()});
  threads_of(options);  // refused even by a command that would not use it
  check_outputs(command, options);
  const Answer answer = command.perform(options);
  deliver(answer, options);
  return answer.status;
}

}  // namespace
}  // namespace rackcast

int main(int count, char** values) {
  using rackcast::tell_user;
  rackcast::prepare_process();
  try {
    return rackcast::obey({values + std::min(count, 1), values + count});
  } catch (const rackcast::InputError& error) {
    tell_user(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    tell_user("out of memory");
  } catch (const std::logic_error& error) {
    tell_user(std::string("this is a bug in Rackcast, not in your input: ") + error.what());
  } catch (const std::exception& error) {
    tell_user(error.what());
  }
  return 1;
}
