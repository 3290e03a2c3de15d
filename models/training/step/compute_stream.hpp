#pragma once

#include <optional>
#include <vector>

#include "sim/task_graph.hpp"

namespace rackcast::training {

// A collective as its communicator runs it.
struct CollectiveTask {
  Task task;
  Seconds alone;
  int communicator = absent;
};

// A segment on one unit: at that unit's speed, on that unit's links.
struct SegmentTasks {
  Task kernels;
  std::optional<CollectiveTask> collective;
  bool overlapped = false;
};

// One unit's compute stream while its tasks are written down.
class ComputeStream {
 public:
  explicit ComputeStream(TaskGraph& graph) : graph_(graph) {}

  // The next task on the stream, after the last one and whatever the stream was told to await.
  void push(TaskId task);
  // A task of another stream that starts no sooner than the next task here could.
  void fork(TaskId task);
  void await(TaskId task) { awaited_.push_back(task); }
  // `add_collective` gives the task for a segment's collective, which other units may share.
  template <class AddCollective>
  void push(const SegmentTasks& segment, const Task& kernels, AddCollective add_collective) {
    const TaskId collective = segment.collective ? add_collective(*segment.collective) : absent;
    if (segment.overlapped) fork(collective);
    if (kernels.fixed.nanoseconds > 0) push(graph_.add(kernels));
    if (segment.overlapped) await(collective);
    if (!segment.overlapped && collective != absent) push(collective);
  }
  TaskId last() const { return stream_.last; }

 private:
  TaskGraph& graph_;
  Stream stream_;
  std::vector<TaskId> awaited_;
};

}  // namespace rackcast::training
