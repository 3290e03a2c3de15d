#pragma once

#include <forward_list>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "sim/graph_run.hpp"
#include "sim/slots.hpp"
#include "sim/surroundings.hpp"

namespace rackcast {

// One clock and one network, which timers, tasks, graphs and demands may join before or during a run: from a callback,
// say. All demands must be on the links of one hardware. A model with millions of events uses `listen` and `schedule`,
// which allocate nothing.
class Simulation final : public Clock {
 public:
  using Callback = std::function<void()>;

  explicit Simulation(const Surroundings& surroundings = {});

  DemandId add_demand(Demand demand);
  // Without a copy: they must outlive the simulation.
  DemandRange borrow_demands(std::span<const Demand> demands);

  void call_at(Time at, Callback callback);
  // Its demand is the simulation's. Processors and drags belong to graphs, so it has neither.
  void start(const Task& task, Callback done);
  // The graph must outlive its run, and may run many times, even at once.
  void start(const TaskGraph& graph, DemandRange demands, std::function<void(Execution)> done);

  void record_rates(std::vector<RateChange>& changes) { network_->record(changes); }
  // Until nothing is left to happen, or `stop`.
  void run();

 private:
  struct LoneTask {
    DemandId demand = absent;
    Bytes bytes_left;
    Callback done;
  };
  struct RunningGraph {
    std::unique_ptr<GraphRun> run;
    std::function<void(Execution)> done;
  };

  void advance_task(Event event);
  void end_graph(Event event);

  std::forward_list<Demand> own_demands_;
  DemandId demands_ = 0;
  std::unique_ptr<NetworkModel> network_;
  ListenerId task_listener_, graph_listener_;
  Slots<LoneTask> tasks_;
  Slots<RunningGraph> graphs_;
};

}  // namespace rackcast
