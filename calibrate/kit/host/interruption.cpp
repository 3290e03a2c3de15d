#include "host/interruption.hpp"

#include <unistd.h>

#include <csignal>

#include "host/files.hpp"
#include "host/text.hpp"

namespace rackcast::kit {
namespace {

// Prepared beforehand, because a signal handler may not allocate.
std::string interruption_message;
std::string interrupted_draft;

[[noreturn]] void say_and_exit(const std::string& message, int status) {
  unlink(interrupted_draft.c_str());
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(status);
}

}  // namespace

void exit_on_interruption(const std::string& output) {
  interruption_message = "rackcast-measure: interrupted; \"" + printable(output) + "\" holds the results so far\n";
  interrupted_draft = draft_of(output);
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on the size of files is then a failed write, whose draft is removed
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that was being ignored, as under nohup, stays so.
    const auto handler = [](int caught) { say_and_exit(interruption_message, 128 + caught); };
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

void exit_with_failure(const std::string& message) {
  say_and_exit("rackcast-measure: " + printable(message) + "\n", 1);
}

}  // namespace rackcast::kit
