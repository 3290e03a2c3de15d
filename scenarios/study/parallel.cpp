#include "scenarios/study/parallel.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace rackcast {
namespace {

void run_workers(int workers, const std::function<void(int)>& worker) {
#ifdef RACKCAST_PLAIN_THREADS
  // ThreadSanitizer cannot see how the system's TBB hands work over, and would take each hand-over for a race.
  std::vector<std::jthread> threads;
  for (int number = 0; number < workers; ++number) threads.emplace_back(worker, number);
#else
  thread_local bool is_worker = false;
  const auto start = [&] {
    tbb::parallel_for(0, workers, [&](int number) {
      const bool was_worker = std::exchange(is_worker, true);
      worker(number);
      is_worker = was_worker;
    });
  };
  // Work within work shares the outer work's threads, which join it as they run out of their own.
  if (is_worker) return tbb::this_task_arena::isolate(start);
  tbb::task_arena(workers).execute(start);
#endif
}

}  // namespace

void for_each_index(std::size_t count, int threads, const std::function<void(std::size_t)>& work) {
  if (threads == 1 || count <= 1) {
    for (std::size_t index = 0; index < count; ++index) work(index);
    return;
  }
  // Indices are handed out in order, so every one below a failure has been started, and none above need be.
  std::atomic<std::size_t> next = 0;
  std::mutex failing;
  std::size_t failed = count;
  std::exception_ptr failure;
  const auto take_indices = [&](int /*worker*/) {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        const std::scoped_lock lock(failing);
        next = count;
        if (index < failed) {
          failed = index;
          failure = std::current_exception();
        }
      }
    }
  };
  const int cores = tbb::this_task_arena::max_concurrency();
  const int workers = threads > 0 ? std::min(threads, cores) : cores;
  run_workers(workers, take_indices);
  if (failure) std::rethrow_exception(failure);
}

std::function<void()> StudyControl::checkpoint() const {
  if (!cancelled) return {};
  return [poll = cancelled] {
    if (poll()) throw StudyCancelled();
  };
}

WorkTally::WorkTally(const StudyControl& control, std::size_t total) : progress_(control.progress), total_(total) {
  if (progress_) progress_(0, total_);
}

void WorkTally::advance(std::size_t steps) {
  const std::scoped_lock lock(counting_);
  done_ += steps;
  if (progress_) progress_(done_, total_);
}

void WorkTally::reach(std::size_t done) {
  const std::scoped_lock lock(counting_);
  if (done <= done_) return;
  done_ = done;
  if (progress_) progress_(done_, total_);
}

}  // namespace rackcast
