#include "sim/simulation.hpp"

#include <utility>

namespace rackcast {

Simulation::Simulation(const Surroundings& surroundings)
    : network_(surroundings.network ? surroundings.network(*this) : make_rates_model(*this)),
      task_listener_(listen<&Simulation::advance_task>(this)),
      graph_listener_(listen<&Simulation::end_graph>(this)) {
  if (surroundings.neighbours) surroundings.neighbours(*this);
}

DemandId Simulation::add_demand(Demand demand) {
  return borrow_demands({&own_demands_.emplace_front(std::move(demand)), 1}).first;
}

DemandRange Simulation::borrow_demands(std::span<const Demand> demands) {
  network_->add(demands);
  const auto count = static_cast<int>(demands.size());
  return {std::exchange(demands_, demands_ + count), count};
}

void Simulation::call_at(Time at, Callback callback) {
  ensure(at >= now(), "a timer is set in the past");
  start({.fixed = at - now()}, std::move(callback));
}

void Simulation::start(const Task& task, Callback done) {
  ensure(task.processor == absent && task.drag == absent, "a task outside a graph has a processor or a drag");
  ensure(task.demand < demands_, "a task's demand has not joined the simulation");
  const std::uint32_t slot = tasks_.take();
  tasks_[slot] = {task.demand, task.bytes_per_flow, std::move(done)};
  schedule(now() + task.fixed, task_listener_, {slot});
}

// After its fixed time, and again after its bytes.
void Simulation::advance_task(Event event) {
  LoneTask& task = tasks_[event.subject];
  if (task.demand != absent && task.bytes_left.value > 0) {
    network_->start(task.demand, std::exchange(task.bytes_left, {}), task_listener_, event);
    return;
  }
  const Callback done = std::exchange(task.done, nullptr);
  tasks_.release(event.subject);
  if (done) done();
}

void Simulation::start(const TaskGraph& graph, DemandRange demands, std::function<void(Execution)> done) {
  ensure(demands.first + demands.count <= demands_, "a graph's demands have not joined the simulation");
  const std::uint32_t slot = graphs_.take();
  graphs_[slot] = {std::make_unique<GraphRun>(*this, *network_, graph, demands, graph_listener_, Event{slot}),
                   std::move(done)};
}

void Simulation::end_graph(Event event) {
  const RunningGraph graph = std::exchange(graphs_[event.subject], {});
  graphs_.release(event.subject);
  if (graph.done) graph.done(std::move(graph.run->result()));
}

void Simulation::run() {
  handle_events();
  network_->check();
}

}  // namespace rackcast
