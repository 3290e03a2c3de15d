#include "tools/cli/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>

#include "tools/cli/output.hpp"
#include "tools/cli/signals.hpp"
#include "tools/report/numbers.hpp"

namespace rackcast {
namespace {

std::atomic<bool> stop_requested{false};

void request_stop(int signal) {
  stop_requested = true;
  end_cleanly_on(signal);
}

}  // namespace

Progress::Progress() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, request_stop);
}

Progress::~Progress() {
  for (const int signal : {SIGINT, SIGTERM}) end_cleanly_on(signal);
  if (on_screen_) std::fputs("\r\x1b[K", stderr);
}

command::Context Progress::watching(command::Context context) {
  context.control.cancelled = [] { return stop_requested.load(); };
  if (isatty(STDERR_FILENO) == 1) {
    context.control.progress = [this](std::size_t done, std::size_t total) { draw(done, total); };
  }
  return context;
}

void Progress::draw(std::size_t done, std::size_t total) {
  const Clock::time_point now = Clock::now();
  if (!done_at_start_) {
    done_at_start_ = done;
    started_ = now;
  }
  if (now - drawn_ < std::chrono::milliseconds(200) || done <= *done_at_start_ || done > total) return;
  drawn_ = now;
  const double each =
      std::chrono::duration<double>(now - started_).count() / static_cast<double>(done - *done_at_start_);
  const auto width = static_cast<std::size_t>(std::max(0, text_width(STDERR_FILENO) - 40) / 2);
  std::string bar;
  for (std::size_t i = 0; i < width; ++i) bar += i < width * done / total ? "█" : "░";
  fmt::print(stderr, "\r{} {} of {}, {} left\x1b[K", bar, done, total,
             format_duration({each * static_cast<double>(total - done)}));
  on_screen_ = true;
}

}  // namespace rackcast
