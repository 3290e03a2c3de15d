#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "tools/cli/commands.hpp"
#include "tools/cli/output.hpp"
#include "tools/serve/http/server.hpp"
#include "tools/serve/site.hpp"

namespace rackcast {
namespace {

constexpr int usual_port = 8642;
constexpr int usual_time_limit_s = 600;

// In a session of its own, so that Ctrl-C here leaves the browser open.
void open_in_browser(std::string address) {
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&streams, stream, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&streams, STDERR_FILENO + 1);
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&settings, &none);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  std::string opener = "xdg-open";
  std::array<char*, 3> words{opener.data(), address.data(), nullptr};
  pid_t child = 0;
  if (posix_spawnp(&child, words[0], &streams, &settings, words.data(), environ) == 0) {
    std::thread([child] { waitpid(child, nullptr, 0); }).detach();
  }
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&streams);
}

}  // namespace

Answer perform_serve(const Options& options) {
  const auto port = static_cast<int>(whole_number("--port", options.port, usual_port, 0, 65'535));
  const std::chrono::seconds time_limit(
      whole_number("--time-limit", options.time_limit, usual_time_limit_s, 1, 86'400));
  const serve::Site site =
      serve::open_site(options.arguments.empty() ? "" : options.arguments[0], time_limit, threads_of(options));

  sigset_t endings;
  sigemptyset(&endings);
  for (const int ending : {SIGINT, SIGTERM}) sigaddset(&endings, ending);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);  // the server's threads inherit this
  const serve::HttpServer server(port, std::min(time_limit, serve::longest_sending),
                                 [&site](serve::HttpRequest request) { return respond(site, std::move(request)); });
  const std::string address = fmt::format("http://127.0.0.1:{}", server.port());
  print(address + "\n");
  if (isatty(STDERR_FILENO) == 1) tell_user("the app is at that address; Ctrl-C stops it");
  if (!options.no_browser) open_in_browser(address);

  int ending = 0;
  sigwait(&endings, &ending);
  pthread_sigmask(SIG_UNBLOCK, &endings, nullptr);  // a second Ctrl-C does not wait for the work to stop
  return {.verbatim = ""};
}

}  // namespace rackcast
