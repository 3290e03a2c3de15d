#include "models/neighbours/shared_runs.hpp"

#include <utility>

#include "sim/executor.hpp"

namespace rackcast {

SharedRuns::SharedRuns(const Neighbourhood* around, std::span<const Demand> demands, Surroundings network)
    : around_(around), demands_(demands), network_(std::move(network)) {
  if (around_ == nullptr || network_.network) return;
  own_ = simulation_.emplace().borrow_demands(demands_);
  theirs_ = around_->join(*simulation_);
}

Execution SharedRuns::run(const TaskGraph& graph, Moment moment, Seconds alone) {
  if (around_ == nullptr) return execute(graph, demands_, network_);
  if (!simulation_) return execute(graph, demands_, around_->surroundings(network_, moment, alone));

  const Time start = simulation_->now();
  const std::function<void()> hush = around_->start(*simulation_, theirs_, moment, alone);
  Execution execution;
  simulation_->start(graph, own_, [&](Execution ended) {
    execution = std::move(ended);
    hush();
  });
  // Until the neighbours' last transfers have left the links to the next run.
  simulation_->run();
  execution.end = execution.end - start;
  for (Execution::Span& span : execution.spans) {
    span.start = span.start - start;
    span.end = span.end - start;
  }
  return execution;
}

Seconds SharedRuns::mean_time(const Task& task, int moments) {
  TaskGraph graph;
  graph.add(task);
  const Seconds alone = task.fixed.seconds() + demands_[task.demand].time_alone(task.bytes_per_flow);
  Seconds total;
  for (int index = 0; index < moments; ++index) total += run(graph, {index, moments}, alone).end.seconds();
  return total / moments;
}

}  // namespace rackcast
