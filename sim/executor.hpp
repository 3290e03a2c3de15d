#pragma once

#include <span>
#include <vector>

#include "sim/error.hpp"
#include "sim/task_graph.hpp"

namespace rackcast {

struct Execution {
  struct Span {
    Time start, end;
    TaskId released_by = absent;  // the dependency that ended last
  };
  // From `at` on, the running transfers of `demand` move `rate` a flow between them.
  struct RateChange {
    Time at;
    DemandId demand = 0;
    DataRate rate;
  };

  Time end;
  std::vector<Span> spans;          // by task
  std::vector<Bytes> moved;         // a flow, by demand
  std::vector<RateChange> changes;  // only when asked for
};

// The queue ran empty with work left. Whoever built the graph from a user's file turns this into an InputError.
class Deadlock : public SimulatorBug {
 public:
  explicit Deadlock(std::vector<TaskId> waiting);
  std::vector<TaskId> cycle;  // each waits for the next, and the last for the first
};

Execution execute(const TaskGraph& graph, std::span<const Demand> demands, bool record_rates = false);

}  // namespace rackcast
