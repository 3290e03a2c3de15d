#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "library/commands/context.hpp"

namespace rackcast::python {

// Work on a thread of its own, which never touches Python. The caller's thread stays free to take Ctrl-C and to show
// progress, even in the middle of a simulation that cannot be cut short.
class Task {
 public:
  using Step = std::pair<std::size_t, std::size_t>;  // done, of a total
  using Work = std::function<std::string(const command::Context&)>;

  // `work` gets `context`, joined to this task's progress, notices and cancelling.
  Task(command::Context context, Work work);
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  // Work that is still running is cancelled, and left to end by itself.
  ~Task();

  // Whether the work has ended.
  bool wait(std::chrono::duration<double> patience);
  void cancel();

  // Those since the last call.
  std::vector<Step> take_steps();
  std::vector<std::string> take_notices();
  // Once, after the work has ended. Throws what the work threw.
  std::string take_text() { return text_.get(); }

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::future<std::string> text_;
  std::thread thread_;
};

}  // namespace rackcast::python
