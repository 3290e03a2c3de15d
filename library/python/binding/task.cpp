#include "library/python/binding/task.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>

namespace rackcast::python {

struct Task::Shared {
  std::atomic<bool> cancelled = false;
  std::mutex guard;  // of all below, and of joining the thread
  std::condition_variable ending;
  bool ended = false;
  std::vector<Step> steps;
  std::vector<std::string> notices;
};

Task::Task(command::Context context, Work work) : shared_(std::make_shared<Shared>()) {
  context.control.cancelled = [shared = shared_] { return shared->cancelled.load(); };
  context.control.progress = [shared = shared_](std::size_t done, std::size_t total) {
    const std::scoped_lock lock(shared->guard);
    shared->steps.emplace_back(done, total);
  };
  context.notice = [shared = shared_](const std::string& notice) {
    const std::scoped_lock lock(shared->guard);
    shared->notices.push_back(notice);
  };
  std::packaged_task<std::string(const command::Context&)> packaged(std::move(work));
  text_ = packaged.get_future();
  thread_ = std::thread([shared = shared_, perform = std::move(packaged), watched = std::move(context)]() mutable {
    perform(watched);
    {
      const std::scoped_lock lock(shared->guard);
      shared->ended = true;
    }
    shared->ending.notify_all();
  });
}

Task::~Task() {
  cancel();
  if (thread_.joinable()) thread_.detach();
}

bool Task::wait(std::chrono::duration<double> patience) {
  std::unique_lock lock(shared_->guard);
  if (!shared_->ending.wait_for(lock, patience, [this] { return shared_->ended; })) return false;
  if (thread_.joinable()) thread_.join();
  return true;
}

void Task::cancel() { shared_->cancelled = true; }

std::vector<Task::Step> Task::take_steps() {
  const std::scoped_lock lock(shared_->guard);
  return std::exchange(shared_->steps, {});
}

std::vector<std::string> Task::take_notices() {
  const std::scoped_lock lock(shared_->guard);
  return std::exchange(shared_->notices, {});
}

}  // namespace rackcast::python
