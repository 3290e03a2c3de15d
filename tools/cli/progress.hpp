#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

#include "library/commands/context.hpp"

namespace rackcast {

// While it lives, Ctrl-C or SIGTERM asks a study to stop rather than ending the program (a second one still does), and
// a bar with the time left shows on standard error if that is a terminal.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  command::Context watching(command::Context context);

 private:
  using Clock = std::chrono::steady_clock;
  void draw(std::size_t done, std::size_t total);

  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_ = started_;
  std::optional<std::size_t> done_at_start_;  // a resumed sweep does not start from nothing
  bool on_screen_ = false;
};

}  // namespace rackcast
