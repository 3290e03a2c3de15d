#include "models/training/step/step_graph.hpp"

#include <algorithm>

namespace rackcast::training {

PartTimes attribute_time(const StepGraph& graph, const std::vector<TaskNote>& notes, const Execution& execution,
                         bool pipelined) {
  const std::vector<Task>& tasks = graph.tasks.tasks;
  // Whole nanoseconds, so that parts which should be nothing are exactly that.
  std::array<std::int64_t, part_count> waits{};
  const auto wait = [&](Part part, Time time) { waits[static_cast<int>(part)] += time.nanoseconds; };
  std::vector<Time> planned(notes.size());
  std::vector<Time> free_at(graph.tasks.processors);
  std::vector<Time> barrier_gaps;

  for (std::size_t id = 0; id < tasks.size(); ++id) {
    const Task& task = tasks[id];
    if (task.processor == absent) continue;
    const Execution::Span& span = execution.spans[id];
    planned[task.label] = planned[task.label] + task.fixed;
    wait(Part::overlap_slowdown, span.end - span.start - task.fixed);
    Time gap = span.start - std::exchange(free_at[task.processor], span.end);
    if (span.released_by == absent) continue;
    const TaskNote& cause = notes[tasks[span.released_by].label];
    if (cause.kind == TaskNote::Kind::barrier) {
      barrier_gaps.push_back(gap);
      continue;
    }
    if (pipelined) {
      // A transfer is to blame only for as long as it ran; before that, the stage had nothing to do.
      const Execution::Span& transfer = execution.spans[span.released_by];
      const Time blamed = std::min(gap, transfer.end - transfer.start);
      wait(Part::pipeline_bubble, gap - blamed);
      gap = blamed;
    }
    wait(cause.part, gap);
  }

  if (!barrier_gaps.empty()) {
    // Even the last unit to finish waits for its gradients; the others also wait for that unit.
    const Time least = *std::ranges::min_element(barrier_gaps);
    for (const Time gap : barrier_gaps) {
      wait(Part::data_parallel, least);
      wait(pipelined ? Part::pipeline_bubble : Part::slowest_gpu, gap - least);
    }
  }
  const auto last = std::ranges::find(execution.spans, execution.end, &Execution::Span::end) - execution.spans.begin();
  const TaskNote& ending = notes[tasks[last].label];
  const Part tail =
      ending.kind == TaskNote::Kind::collective ? ending.part : (pipelined ? Part::pipeline_bubble : Part::slowest_gpu);
  for (const Time time : free_at) wait(tail, execution.end - time);

  const double share = 1.0 / graph.tasks.processors;
  PartTimes parts;
  for (int part = 0; part < part_count; ++part) parts.times[part] = Time{waits[part]}.seconds() * share;
  for (std::size_t label = 0; label < notes.size(); ++label) {
    if (planned[label].nanoseconds > 0) {
      parts.add(notes[label].kernels, planned[label].seconds() / notes[label].kernels.total() * share);
    }
  }
  return parts;
}

}  // namespace rackcast::training
