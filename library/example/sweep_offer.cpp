// Sweeps a scenario that may read only the files in its own folder, shows how far it is, and stops on Ctrl-C.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <rackcast/rackcast.hpp>

namespace {
std::atomic<bool> interrupted{false};
}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) {
    std::fprintf(stderr, "usage: sweep_offer FOLDER SCENARIO\n");
    return 2;
  }
  std::signal(SIGINT, [](int /*signal*/) { interrupted = true; });

  rackcast::Watcher watcher;
  watcher.progress = [](std::size_t done, std::size_t total) { std::fprintf(stderr, "%zu of %zu\n", done, total); };
  watcher.cancelled = [] { return interrupted.load(); };
  const rackcast::Commands commands(rackcast::Workspace::within(arguments[1]), watcher);
  std::fputs(commands.sweep(rackcast::Source::from_file(arguments[2])).c_str(), stdout);
  return 0;
} catch (const rackcast::ScenarioError& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
} catch (const rackcast::CommandCancelled&) {
  return 1;
}
