#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "sim/executor.hpp"

namespace rackcast {
namespace {

// One flow on each of these links of 1 GB/s.
Demand flow_over(const std::vector<LinkId>& links) {
  Demand demand;
  for (const LinkId link : links) demand.loads.push_back({link, 1e-9});
  return demand;
}
Task gigabytes_of(DemandId demand, double gigabytes) { return {.bytes_per_flow = {gigabytes * 1e9}, .demand = demand}; }
Simulation::Callback note_time(const Simulation& simulation, double& time) {
  return [&] { time = simulation.now().seconds().value; };
}

TEST_CASE("timers ring in order of time, then of setting, and may set others") {
  Simulation simulation;
  std::string order;
  simulation.call_at({2}, [&] { order += 'c'; });
  simulation.call_at({1}, [&] {
    order += 'a';
    simulation.call_at({2}, [&] { order += 'd'; });
  });
  simulation.call_at({1}, [&] { order += 'b'; });
  simulation.run();
  CHECK(order == "abcd");
  CHECK_THROWS_AS(simulation.call_at({1}, {}), SimulatorBug);
}

TEST_CASE("a listener can come last in its nanosecond, and a stopped run can go on") {
  struct Log {
    std::string order;
    void last(Event /*event*/) { order += '|'; }
  } log;
  Simulation simulation;
  const ListenerId last = simulation.listen<&Log::last>(&log);
  simulation.call_at({1}, [&] { simulation.schedule_last(last); });
  simulation.call_at({1}, [&] { log.order += 'a'; });
  simulation.call_at({2}, [&] { simulation.stop(); });
  simulation.call_at({3}, [&] { log.order += 'b'; });
  simulation.run();
  CHECK(log.order == "a|");
  simulation.run();
  CHECK(log.order == "a|b");
}

TEST_CASE("a demand that joins late takes its share from a running transfer") {
  // The first moves 1 of its 4 GB alone. Both then run at 0.5 GB/s until the second's 1 GB is through, at 3 s, and the
  // first's last 2 GB end at 5 s. A third demand, which joins at 4 s on another link, changes nothing.
  Simulation simulation;
  double first = 0;
  double second = 0;
  simulation.start(gigabytes_of(simulation.add_demand(flow_over({0, 1})), 4), note_time(simulation, first));
  simulation.call_at(Time::from({1}), [&] {
    simulation.start(gigabytes_of(simulation.add_demand(flow_over({1, 2})), 1), note_time(simulation, second));
  });
  simulation.call_at(Time::from({4}), [&] { simulation.add_demand(flow_over({3})); });
  simulation.run();
  CHECK(second == doctest::Approx(3));
  CHECK(first == doctest::Approx(5));
}

TEST_CASE("graphs join a running simulation, with processors of their own and links in common") {
  // A graph computes for 1 s and sends 2 GB. A second run starts at 1 s and sends from 2 s, when the first has 1 GB
  // left: that ends at 4 s, and the second's last 1 GB at 5 s.
  TaskGraph graph{.processors = 1};
  const TaskId compute = graph.add({.fixed = Time::from({1}), .processor = 0});
  graph.order(compute, graph.add(gigabytes_of(0, 2)));
  const std::vector<Demand> demands{flow_over({0})};
  Simulation simulation;
  simulation.add_demand(flow_over({7}));
  const DemandRange range = simulation.borrow_demands(demands);
  std::vector<Execution> runs;
  const auto keep = [&](Execution execution) { runs.push_back(std::move(execution)); };
  simulation.start(graph, range, keep);
  simulation.call_at(Time::from({1}), [&] { simulation.start(graph, range, keep); });
  simulation.run();
  REQUIRE(runs.size() == 2);
  CHECK(runs[0].end.seconds().value == doctest::Approx(4));
  CHECK(runs[1].spans[1].start.seconds().value == doctest::Approx(2));
  CHECK(runs[1].end.seconds().value == doctest::Approx(5));
  CHECK(runs[1].moved.at(0).value == 2e9);
}

void tick_for_ever(Simulation& simulation) {
  simulation.call_at(simulation.now() + Time::from({1}), [&] { tick_for_ever(simulation); });
}

TEST_CASE("a graph ends, or is found stuck, beside work that never ends") {
  TaskGraph graph;
  CHECK(execute(graph, {}, {.neighbours = tick_for_ever}).end == Time{});
  for (int task = 0; task < 3; ++task) graph.add({.fixed = Time::from({2.5})});
  graph.order(1, 2);
  CHECK(execute(graph, {}, {.neighbours = tick_for_ever}).end == Time::from({5}));
  graph.order(2, 1);
  CHECK_THROWS_AS(execute(graph, {}, {.neighbours = tick_for_ever}), Deadlock);
}

// A network that moves in steps: each second, the transfer that came first moves 1 GB.
class OneAtATime final : public NetworkModel {
 public:
  explicit OneAtATime(Clock& clock) : clock_(clock), step_(clock.listen<&OneAtATime::step>(this)) {}
  void add(std::span<const Demand> /*demands*/) override {}
  void start(DemandId /*demand*/, Bytes bytes, ListenerId listener, Event ended) override {
    if (queue_.empty()) clock_.schedule(clock_.now() + Time::from({1}), step_);
    queue_.push_back({bytes, listener, ended});
  }
  void record(std::vector<RateChange>& /*changes*/) override {}
  void check() override {}

 private:
  struct Queued {
    Bytes left;
    ListenerId listener;
    Event ended;
  };
  void step(Event /*event*/) {
    Queued& first = queue_.front();
    first.left -= Bytes{1e9};
    if (first.left.value <= 0) {
      clock_.schedule(clock_.now(), first.listener, first.ended);
      queue_.erase(queue_.begin());
    }
    if (!queue_.empty()) clock_.schedule(clock_.now() + Time::from({1}), step_);
  }

  Clock& clock_;
  ListenerId step_;
  std::vector<Queued> queue_;
};

TEST_CASE("another network model runs the same graph") {
  // By rates, the 1 GB is through at 2 s. One at a time, it waits for the 3 GB.
  const std::vector<Demand> demands{flow_over({0})};
  TaskGraph graph;
  graph.add(gigabytes_of(0, 3));
  graph.add(gigabytes_of(0, 1));
  CHECK(execute(graph, demands).spans[1].end.seconds().value == doctest::Approx(2));
  const Execution stepped =
      execute(graph, demands, {.network = [](Clock& clock) { return std::make_unique<OneAtATime>(clock); }});
  CHECK(stepped.spans[0].end == Time::from({3}));
  CHECK(stepped.spans[1].end == Time::from({4}));
}

}  // namespace
}  // namespace rackcast
