#include "models/threads.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace rackcast {
namespace {

thread_local bool is_worker = false;

// Marks its thread as one of a team, for as long as it lives.
class OnDuty {
 public:
  OnDuty() : was_worker_(std::exchange(is_worker, true)) {}
  OnDuty(const OnDuty&) = delete;
  OnDuty& operator=(const OnDuty&) = delete;
  ~OnDuty() { is_worker = was_worker_; }

 private:
  bool was_worker_;
};

int workers_for(int threads) {
  const int cores = tbb::this_task_arena::max_concurrency();
  return threads > 0 ? std::min(threads, cores) : cores;
}

// Kept, because TBB does not give back all of an arena's memory, and a server would grow with every request.
tbb::task_arena& arena_for(int threads) {
  thread_local std::map<int, tbb::task_arena> arenas;
  const int size = workers_for(threads);
  return arenas.try_emplace(size, size).first->second;
}

void run_workers(int workers, [[maybe_unused]] int threads, const std::function<void(int)>& worker) {
#ifdef RACKCAST_PLAIN_THREADS
  // ThreadSanitizer cannot see how the system's TBB hands work over, and would take each hand-over for a race.
  std::vector<std::jthread> team;
  for (int number = 0; number < workers; ++number) team.emplace_back(worker, number);
#else
  const auto start = [&] {
    tbb::parallel_for(0, workers, [&](int number) {
      const OnDuty duty;
      worker(number);
    });
  };
  // Work within work shares the outer work's threads, which join it as they run out of their own.
  if (is_worker) return tbb::this_task_arena::isolate(start);
  arena_for(threads).execute(start);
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
  run_workers(static_cast<int>(std::min<std::size_t>(count, workers_for(threads))), threads, take_indices);
  if (failure) std::rethrow_exception(failure);
}

void with_threads(int threads, const std::function<void()>& work) {
  if (threads == 1 || is_worker) return work();
  arena_for(threads).execute([&] {
    const OnDuty duty;
    work();
  });
}

}  // namespace rackcast
