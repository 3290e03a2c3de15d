#pragma once

#include <cstddef>
#include <functional>

namespace rackcast {

// Calls `work` for each index below `count`, on at most `threads` threads (0: one for each core). Where several calls
// throw, the exception is that of the lowest index, whatever the number of threads.
void for_each_index(std::size_t count, int threads, const std::function<void(std::size_t)>& work);

// Calls `work` once, and keeps that many threads at hand for its many short calls of `for_each_index`.
void with_threads(int threads, const std::function<void()>& work);

}  // namespace rackcast
