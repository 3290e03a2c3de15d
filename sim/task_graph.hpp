#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "sim/demand.hpp"
#include "sim/time.hpp"

namespace rackcast {

using TaskId = std::int32_t;
using ProcessorId = std::int32_t;
using DragId = std::int32_t;
constexpr std::int32_t absent = -1;  // of any of the ids

// A fixed time, and then, for a transfer, its bytes at whatever rate the links give.
struct Task {
  Time fixed;
  Bytes bytes_per_flow;
  DemandId demand = absent;
  ProcessorId processor = absent;  // whose drag stretches the fixed time; it runs one task at a time
  DragId drag = absent;            // what this task inflicts while it runs
  std::int32_t label = 0;          // the builder's own
  float dragged_share = 1;         // of the fixed time, the part that a drag stretches
};

// While a task with this drag runs, work on the processors takes 1 + `slowdown` times as long. Slowdowns add up.
struct Drag {
  std::vector<ProcessorId> processors;
  double slowdown = 0;
};

// Tasks that run one after another. A task on several streams starts when the last of them reaches it.
struct Stream {
  TaskId last = absent;
};

struct TaskGraph {
  std::vector<Task> tasks;
  std::vector<std::pair<TaskId, TaskId>> edges;  // the first ends before the second starts
  std::vector<Drag> drags;
  int processors = 0;
  TaskId paged_out = 0;  // earlier tasks, which a PagedGraph has taken

  TaskId add(const Task& task) {
    tasks.push_back(task);
    return paged_out + static_cast<TaskId>(tasks.size()) - 1;
  }
  void order(TaskId first, TaskId second) {
    if (first != absent) edges.emplace_back(first, second);
  }
  void enqueue(Stream& stream, TaskId task) { order(std::exchange(stream.last, task), task); }
};

}  // namespace rackcast
