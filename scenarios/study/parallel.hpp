#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <stdexcept>

#include "models/threads.hpp"

namespace rackcast {

// How a long study reports and is stopped.
struct StudyControl {
  int threads = 0;
  // Never called from two threads at once.
  std::function<void(std::size_t done, std::size_t total)> progress{};
  // Polled from every thread, before each point and between the candidates of a search.
  std::function<bool()> cancelled{};

  // Throws StudyCancelled once `cancelled` holds. Empty where nothing can cancel.
  std::function<void()> checkpoint() const;
};

class StudyCancelled : public std::runtime_error {
 public:
  StudyCancelled() : std::runtime_error("the work was cancelled") {}
};

// Counts finished work from any thread, and reports it to `control`, starting with none.
class WorkTally {
 public:
  WorkTally(const StudyControl& control, std::size_t total);

  void advance(std::size_t steps = 1);
  // Skips what is left of the first `done` steps.
  void reach(std::size_t done);

 private:
  std::function<void(std::size_t, std::size_t)> progress_;
  std::size_t total_;
  std::size_t done_ = 0;
  std::mutex counting_;
};

}  // namespace rackcast
