#include "tools/cli/signals.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "scenarios/io/drafts.hpp"

namespace rackcast {
namespace {

// By the signal itself, so that a shell sees what happened.
void end_cleanly(int signal) {
  remove_named_drafts();
  std::signal(signal, SIG_DFL);
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, signal);
  pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  std::raise(signal);
}

// The next file to be opened would take the place of a closed stream, and get what is meant for it. This one is open
// the wrong way round, so that using it fails as it would have.
void hold_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace

void end_cleanly_on(int signal) {
  struct sigaction action{};
  action.sa_handler = end_cleanly;
  sigfillset(&action.sa_mask);
  sigaction(signal, &action, nullptr);
}

void prepare_process() {
  hold_closed_streams();
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on the size of files is then a failed write
  end_cleanly_on(SIGPIPE);        // a reader that has seen enough ends us quietly, even under a parent that ignores it
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU}) {
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) end_cleanly_on(signal);  // as under nohup
  }
}

}  // namespace rackcast
