#include "sim/graph_run.hpp"

#include <string>
#include <utility>

#include "sim/paging/paged_graph.hpp"

namespace rackcast {
namespace {

// In an event's detail, in place of a version: those count from 1.
constexpr std::uint32_t transfer_ended = 0;

std::string deadlock_message(const std::vector<TaskId>& cycle) {
  std::string message = "deadlock: task " + std::to_string(cycle.back());
  for (const TaskId task : cycle) message += " waits for " + std::to_string(task);
  return message;
}

}  // namespace

Deadlock::Deadlock(std::vector<TaskId> waiting) : SimulatorBug(deadlock_message(waiting)), cycle(std::move(waiting)) {}

template <class Graph>
BasicGraphRun<Graph>::BasicGraphRun(Clock& clock, NetworkModel& network, const Graph& graph, DemandRange demands,
                                    ListenerId listener, Event done)
    : clock_(clock),
      network_(network),
      graph_(graph),
      first_demand_(demands.first),
      own_listener_(clock.listen<&BasicGraphRun::handle>(this)),
      listener_(listener),
      done_(done),
      states_(Tables::template table<State>(graph)),
      successors_(Tables::template table<TaskId>(graph)),
      processors_(graph.processors),
      result_{.spans = Tables::template table<Execution::Span>(graph)} {
  states_.resize(graph.tasks.size() + 1);
  result_.spans.resize(graph.tasks.size());
  result_.moved.resize(demands.count);
  index_successors();
  const auto count = static_cast<TaskId>(graph.tasks.size());
  for (TaskId task = 0; task < count; ++task) {
    if (states_[task].waits_for == 0) start(task);
  }
  if (started_ == 0) conclude();
}

template <class Graph>
void BasicGraphRun<Graph>::index_successors() {
  for (std::size_t edge = 0; edge < graph_.edges.size(); ++edge) {
    const auto& [first, second] = graph_.edges[edge];
    ++states_[first].first_successor;
    ++states_[second].waits_for;
  }
  int total = 0;
  for (std::size_t task = 0; task < states_.size(); ++task) {
    State& state = states_[task];
    state.first_successor = total += state.first_successor;
  }
  successors_.resize(total);
  for (std::size_t left = graph_.edges.size(); left > 0; --left) {
    const auto& [before, after] = graph_.edges[left - 1];
    successors_[--states_[before].first_successor] = after;
  }
}

template <class Graph>
void BasicGraphRun<Graph>::handle(Event event) {
  const auto id = static_cast<TaskId>(event.subject);
  if (event.detail != transfer_ended) {
    if (event.detail != states_[id].version) return;
    const Task& task = graph_.tasks[id];
    if (task.processor != absent) processors_[task.processor].running = absent;
    if (task.demand != absent && task.bytes_per_flow.value > 0) {
      result_.moved[task.demand] += task.bytes_per_flow;
      network_.start(first_demand_ + task.demand, task.bytes_per_flow, own_listener_, {event.subject, transfer_ended});
      return;
    }
  }
  finish(id);
}

template <class Graph>
inline void BasicGraphRun<Graph>::end_fixed_time_at(TaskId id, Time at) {
  clock_.schedule(at, own_listener_, {static_cast<std::uint32_t>(id), ++states_[id].version});
}

template <class Graph>
inline void BasicGraphRun<Graph>::start(TaskId id) {
  const Task& task = graph_.tasks[id];
  const Time now = clock_.now();
  result_.spans[id].start = now;
  ++started_;
  if (task.drag != absent) apply_drag(graph_.drags[task.drag], 1);
  Time due = now + task.fixed;
  if (task.processor != absent) {
    Processor& processor = processors_[task.processor];
    if (processor.slowdown != 0) {
      due = now + Time::from(task.fixed.seconds() * (1 + processor.slowdown * task.dragged_share));
    }
    processor.running = id;
    processor.due = due;
  }
  end_fixed_time_at(id, due);
}

template <class Graph>
void BasicGraphRun<Graph>::apply_drag(const Drag& drag, double sign) {
  const Time now = clock_.now();
  for (const ProcessorId id : drag.processors) {
    Processor& processor = processors_[id];
    const double before = processor.slowdown;
    processor.slowdown += sign * drag.slowdown;
    if (processor.slowdown < 1e-9) processor.slowdown = 0;
    if (processor.running == absent) continue;
    const double share = graph_.tasks[processor.running].dragged_share;
    const double stretch = (1 + processor.slowdown * share) / (1 + before * share);
    processor.due = now + Time::from((processor.due - now).seconds() * stretch);
    end_fixed_time_at(processor.running, processor.due);
  }
}

template <class Graph>
inline void BasicGraphRun<Graph>::finish(TaskId id) {
  const Task& task = graph_.tasks[id];
  result_.spans[id].end = clock_.now();
  if (task.drag != absent) apply_drag(graph_.drags[task.drag], -1);
  for (int edge = states_[id].first_successor; edge < states_[id + 1].first_successor; ++edge) {
    const TaskId next = successors_[edge];
    if (--states_[next].waits_for > 0) continue;
    result_.spans[next].released_by = id;
    start(next);
  }
  if (++finished_ == started_) conclude();
}

// Nothing runs any more.
template <class Graph>
void BasicGraphRun<Graph>::conclude() {
  if (finished_ != std::ssize(graph_.tasks)) throw Deadlock(find_cycle());
  result_.end = clock_.now();
  clock_.schedule(result_.end, listener_, done_);
}

template <class Graph>
std::vector<TaskId> BasicGraphRun<Graph>::find_cycle() const {
  std::vector<TaskId> blocker(graph_.tasks.size(), absent);
  TaskId task = absent;
  for (std::size_t edge = 0; edge < graph_.edges.size(); ++edge) {
    const auto& [first, second] = graph_.edges[edge];
    if (states_[first].waits_for > 0) blocker[task = second] = first;
  }
  // Every stuck task has a stuck blocker, so a long enough walk ends on a cycle.
  for (std::size_t step = 0; step < blocker.size(); ++step) task = blocker[task];
  std::vector<TaskId> cycle{task};
  while (blocker[cycle.back()] != task) cycle.push_back(blocker[cycle.back()]);
  return cycle;
}

template class BasicGraphRun<TaskGraph>;
template class BasicGraphRun<PagedGraph>;

}  // namespace rackcast
