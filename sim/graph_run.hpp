#pragma once

#include <cstdint>
#include <vector>

#include "sim/error.hpp"
#include "sim/network_model.hpp"
#include "sim/task_graph.hpp"

namespace rackcast {

// What became of one task graph. Times are the simulation's.
struct Execution {
  struct Span {
    Time start, end;
    TaskId released_by = absent;  // the dependency that ended last
  };

  Time end;
  std::vector<Span> spans;          // by task
  std::vector<Bytes> moved;         // a flow, by the graph's demand
  std::vector<RateChange> changes;  // only when asked of `execute`
};

// Tasks are left and none can start. Whoever built the graph from a user's file turns this into an InputError.
class Deadlock : public SimulatorBug {
 public:
  explicit Deadlock(std::vector<TaskId> waiting);
  std::vector<TaskId> cycle;  // each waits for the next, and the last for the first
};

// Where a graph's demands stand among a simulation's: its demand d is the simulation's `first` + d.
struct DemandRange {
  DemandId first = 0;
  int count = 0;
};

// Where a run keeps what it knows of each task and edge: in memory, unless the graph is paged.
template <class Graph>
struct RunTables {
  using Result = Execution;
  template <class T>
  using Table = std::vector<T>;
  template <class T>
  static Table<T> table(const Graph& /*graph*/) {
    return {};
  }
};

// One task graph on its way through a simulation. Its processors and drags are its own; only the links are shared.
template <class Graph>
class BasicGraphRun {
  using Tables = RunTables<Graph>;

 public:
  // Starts the tasks that wait for nothing, and schedules `done` for `listener` when the last task ends.
  BasicGraphRun(Clock& clock, NetworkModel& network, const Graph& graph, DemandRange demands, ListenerId listener,
                Event done);
  BasicGraphRun(const BasicGraphRun&) = delete;
  BasicGraphRun& operator=(const BasicGraphRun&) = delete;
  ~BasicGraphRun() { clock_.forget(own_listener_); }

  auto& result() { return result_; }

 private:
  struct State {
    int first_successor = 0;
    int waits_for = 0;
    std::uint32_t version = 0;  // of the event that ends its fixed time
  };
  struct Processor {
    TaskId running = absent;
    Time due;
    double slowdown = 0;
  };

  void index_successors();
  void handle(Event event);
  void start(TaskId id);
  void end_fixed_time_at(TaskId id, Time at);
  void apply_drag(const Drag& drag, double sign);
  void finish(TaskId id);
  void conclude();
  std::vector<TaskId> find_cycle() const;

  Clock& clock_;
  NetworkModel& network_;
  const Graph& graph_;
  DemandId first_demand_;
  ListenerId own_listener_, listener_;
  Event done_;
  typename Tables::template Table<State> states_;  // one more than tasks, to close the last list of successors
  typename Tables::template Table<TaskId> successors_;
  std::vector<Processor> processors_;
  TaskId started_ = 0, finished_ = 0;
  typename Tables::Result result_;
};

using GraphRun = BasicGraphRun<TaskGraph>;

}  // namespace rackcast
