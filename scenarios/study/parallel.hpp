#pragma once

#include <cstddef>
#include <functional>

namespace rackcast {

// Calls `work` for each index below `count`, on at most `threads` threads (0: one for each core). Where several calls
// throw, the exception is that of the lowest index, whatever the number of threads.
void for_each_index(std::size_t count, int threads, const std::function<void(std::size_t)>& work);

// How a long study reports and is stopped.
struct StudyControl {
  int threads = 0;
  // Never called from two threads at once.
  std::function<void(std::size_t done, std::size_t total)> progress{};
  // Polled from every thread, before each point.
  std::function<bool()> cancelled{};
};

}  // namespace rackcast
