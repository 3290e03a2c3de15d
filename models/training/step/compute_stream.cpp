#include "models/training/step/compute_stream.hpp"

namespace rackcast::training {

void ComputeStream::push(TaskId task) {
  graph_.enqueue(stream_, task);
  for (const TaskId other : awaited_) graph_.order(other, task);
  awaited_.clear();
}

void ComputeStream::fork(TaskId task) {
  graph_.order(stream_.last, task);
  for (const TaskId other : awaited_) graph_.order(other, task);
}

}  // namespace rackcast::training
