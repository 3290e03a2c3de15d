#include "sim/executor.hpp"

#include <algorithm>
#include <string>

#include "sim/event_queue.hpp"
#include "sim/rate_sharing.hpp"

namespace rackcast {
namespace {

std::string deadlock_message(const std::vector<TaskId>& cycle) {
  std::string message = "deadlock: task " + std::to_string(cycle.back());
  for (const TaskId task : cycle) message += " waits for " + std::to_string(task);
  return message;
}

class Executor {
 public:
  Executor(const TaskGraph& graph, std::span<const Demand> demands, bool record_rates)
      : graph_(graph),
        sharing_(demands),
        record_rates_(record_rates),
        states_(graph.tasks.size() + 1),
        flowing_(demands.size()),
        processors_(graph.processors) {
    result_.spans.resize(graph.tasks.size());
    result_.moved.resize(demands.size());
    index_successors();
  }

  Execution run() && {
    const auto count = static_cast<TaskId>(graph_.tasks.size());
    for (TaskId task = 0; task < count; ++task) {
      if (states_[task].waits_for == 0) start(task);
    }
    while (!queue_.empty()) {
      const Event event = queue_.pop();
      if (event.version != states_[event.task].version) continue;
      const Task& task = graph_.tasks[event.task];
      if (event.flow_ends) {
        end_flow(event.task);
      } else if (task.demand != absent && task.bytes_per_flow.value > 0) {
        begin_flow(event.task);
      } else {
        finish(event.task);
      }
    }
    if (finished_ != count) throw Deadlock(find_cycle());
    check_capacities();
    return std::move(result_);
  }

 private:
  // Rescheduling leaves the old event in the queue; its version gives it away.
  struct Event {
    TaskId task;
    std::uint32_t version : 31;
    bool flow_ends : 1;
  };
  struct State {
    int first_successor = 0;
    int waits_for = 0;
    std::uint32_t version = 0;
  };
  struct Flow {
    TaskId task;
    Bytes left;
    DataRate rate;
    Time since;
  };
  struct Processor {
    TaskId running = absent;
    Time due;
    double slowdown = 0;
  };

  void index_successors() {
    for (const auto& [first, second] : graph_.edges) {
      ++states_[first].first_successor;
      ++states_[second].waits_for;
    }
    int total = 0;
    for (State& state : states_) state.first_successor = total += state.first_successor;
    successors_.resize(total);
    for (std::size_t left = graph_.edges.size(); left > 0; --left) {
      const auto& [before, after] = graph_.edges[left - 1];
      successors_[--states_[before].first_successor] = after;
    }
  }

  void schedule(TaskId task, Time at, bool flow_ends) {
    queue_.schedule(at, {task, ++states_[task].version, flow_ends});
  }

  void start(TaskId id) {
    const Task& task = graph_.tasks[id];
    result_.spans[id].start = queue_.now();
    if (task.drag != absent) apply_drag(graph_.drags[task.drag], 1);
    Time due = queue_.now() + task.fixed;
    if (task.processor != absent) {
      Processor& processor = processors_[task.processor];
      if (processor.slowdown != 0) {
        due = queue_.now() + Time::from(task.fixed.seconds() * (1 + processor.slowdown * task.dragged_share));
      }
      processor.running = id;
      processor.due = due;
    }
    schedule(id, due, false);
  }

  void apply_drag(const Drag& drag, double sign) {
    for (const ProcessorId id : drag.processors) {
      Processor& processor = processors_[id];
      const double before = processor.slowdown;
      processor.slowdown += sign * drag.slowdown;
      if (processor.slowdown < 1e-9) processor.slowdown = 0;
      if (processor.running == absent) continue;
      const double share = graph_.tasks[processor.running].dragged_share;
      const double stretch = (1 + processor.slowdown * share) / (1 + before * share);
      processor.due = queue_.now() + Time::from((processor.due - queue_.now()).seconds() * stretch);
      schedule(processor.running, processor.due, false);
    }
  }

  void begin_flow(TaskId id) {
    const Task& task = graph_.tasks[id];
    flowing_[task.demand].push_back({id, task.bytes_per_flow, {}, queue_.now()});
    result_.moved[task.demand] += task.bytes_per_flow;
    share_links(task.demand, 1);
  }

  void end_flow(TaskId id) {
    const DemandId demand = graph_.tasks[id].demand;
    std::erase_if(flowing_[demand], [id](const Flow& flow) { return flow.task == id; });
    if (record_rates_ && flowing_[demand].empty()) result_.changes.push_back({queue_.now(), demand, {}});
    share_links(demand, -1);
    finish(id);
  }

  void share_links(DemandId changed, int transfers) {
    const Time now = queue_.now();
    for (const DemandId demand : sharing_.change(changed, transfers)) {
      const DataRate rate = sharing_.rate(demand);
      if (record_rates_) result_.changes.push_back({now, demand, rate * static_cast<double>(flowing_[demand].size())});
      for (Flow& flow : flowing_[demand]) {
        if (flow.rate == rate) continue;
        if (now > flow.since) flow.left = std::max(Bytes{}, flow.left - flow.rate * (now - flow.since).seconds());
        flow.rate = rate;
        flow.since = now;
        schedule(flow.task, now + Time::from(flow.left / rate), true);
      }
    }
  }

  void finish(TaskId id) {
    const Task& task = graph_.tasks[id];
    result_.end = result_.spans[id].end = queue_.now();
    ++finished_;
    if (task.processor != absent) processors_[task.processor].running = absent;
    if (task.drag != absent) apply_drag(graph_.drags[task.drag], -1);
    for (int edge = states_[id].first_successor; edge < states_[id + 1].first_successor; ++edge) {
      const TaskId next = successors_[edge];
      if (--states_[next].waits_for > 0) continue;
      result_.spans[next].released_by = id;
      start(next);
    }
  }

  std::vector<TaskId> find_cycle() const {
    std::vector<TaskId> blocker(graph_.tasks.size(), absent);
    TaskId task = absent;
    for (const auto& [first, second] : graph_.edges) {
      if (states_[first].waits_for > 0) blocker[task = second] = first;
    }
    // Every stuck task has a stuck blocker, so a long enough walk ends on a cycle.
    for (std::size_t step = 0; step < blocker.size(); ++step) task = blocker[task];
    std::vector<TaskId> cycle{task};
    while (blocker[cycle.back()] != task) cycle.push_back(blocker[cycle.back()]);
    return cycle;
  }

  void check_capacities() const {
    // Rounding may overfill a link by a little, and end each transfer a thousandth of a nanosecond early.
    const double allowed = result_.end.seconds().value * (1 + 2e-4) + 1e-11 * finished_;
    for (const Constraint& constraint : sharing_.constraints()) {
      double busy = 0;
      for (const Constraint::Term& term : constraint.terms) {
        busy += result_.moved[term.demand].value * term.seconds_per_byte;
      }
      ensure(busy <= allowed, "a link carried more than its capacity");
    }
  }

  const TaskGraph& graph_;
  RateSharing sharing_;
  bool record_rates_;
  EventQueue<Event> queue_;
  std::vector<State> states_;  // one more than tasks, to close the last list of successors
  std::vector<TaskId> successors_;
  std::vector<std::vector<Flow>> flowing_;  // by demand
  std::vector<Processor> processors_;
  TaskId finished_ = 0;
  Execution result_;
};

}  // namespace

Deadlock::Deadlock(std::vector<TaskId> waiting) : SimulatorBug(deadlock_message(waiting)), cycle(std::move(waiting)) {}

Execution execute(const TaskGraph& graph, std::span<const Demand> demands, bool record_rates) {
  return Executor(graph, demands, record_rates).run();
}

}  // namespace rackcast
