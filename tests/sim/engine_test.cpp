#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "sim/executor.hpp"
#include "sim/random.hpp"
#include "sim/rate_sharing.hpp"

namespace rackcast {
namespace {

// `flows` flows on a link of 1 GB/s.
LinkLoad on_link(LinkId link, double flows = 1) { return {link, flows / 1e9}; }
Task fixed_task(double seconds, ProcessorId processor = absent) {
  return {.fixed = Time::from({seconds}), .processor = processor};
}
Task transfer_task(DemandId demand, double gigabytes) {
  return {.bytes_per_flow = {gigabytes * 1e9}, .demand = demand};
}
double end_of(const Execution& execution, TaskId task) { return execution.spans[task].end.seconds().value; }

TEST_CASE("two transfers share a link, and the longer has it to itself afterwards") {
  // Both run at 0.5 GB/s until the 1 GB is through at 2 s; the other's last 2 GB take 2 s more.
  const std::vector<Demand> demands{{{on_link(0)}}, {{on_link(0)}}};
  TaskGraph graph;
  graph.add(transfer_task(0, 1));
  graph.add(transfer_task(1, 3));
  const Execution execution = execute(graph, demands);
  CHECK(end_of(execution, 0) == doctest::Approx(2));
  CHECK(end_of(execution, 1) == doctest::Approx(4));
}

TEST_CASE("a link is shared among flows, not among transfers") {
  // Three flows and one make four, at 0.25 GB/s each.
  const std::vector<Demand> demands{{{on_link(0, 3)}}, {{on_link(0)}}};
  RateSharing sharing(demands);
  sharing.change(0, 1);
  sharing.change(1, 1);
  CHECK(sharing.rate(0).value == doctest::Approx(0.25e9));
  CHECK(sharing.rate(1).value == doctest::Approx(0.25e9));
}

TEST_CASE("what a flow cannot use goes to the others") {
  // Demand 0 is held to 0.1 GB/s by ten flows on link 1, so demand 1 gets the other 0.9 of link 0.
  const std::vector<Demand> demands{{{on_link(0), on_link(1, 10)}}, {{on_link(0)}}};
  RateSharing sharing(demands);
  sharing.change(0, 1);
  sharing.change(1, 1);
  CHECK(sharing.rate(0).value == doctest::Approx(0.1e9));
  CHECK(sharing.rate(1).value == doctest::Approx(0.9e9));
  sharing.change(0, -1);
  CHECK(sharing.rate(1).value == doctest::Approx(1e9));
}

TEST_CASE("the example that heads RateSharing") {
  // A has two flows on a link of 12 GB/s, B one there and one on a link of 10 GB/s, and C one on the second.
  const std::vector<Demand> demands{{{{1, 2 / 12e9}}}, {{{1, 1 / 12e9}, {2, 1 / 10e9}}}, {{{2, 1 / 10e9}}}};
  RateSharing sharing(demands);
  sharing.change(0, 1);
  CHECK(sharing.change(2, 1).size() == 1);
  CHECK(sharing.change(1, 1).size() == 3);
  CHECK(sharing.rate(0).value == doctest::Approx(4e9));
  CHECK(sharing.rate(1).value == doctest::Approx(4e9));
  CHECK(sharing.rate(2).value == doctest::Approx(6e9));
}

TEST_CASE("rates on random links are max-min fair, with few links or with many") {
  for (const int links : {6, 600}) {
    Random random(links);
    std::vector<Demand> demands(8);
    for (Demand& demand : demands) {
      for (LinkId link = 0; link < links; ++link) {
        if (link == links - 1 || random.uniform() < 0.5) {
          demand.loads.push_back(on_link(link, 0.1 + 3 * random.uniform()));
        }
      }
    }
    RateSharing sharing(demands);
    std::vector<int> running(demands.size());
    for (int change = 0; change < 100; ++change) {
      const auto changed = static_cast<DemandId>(random.below(static_cast<int>(demands.size())));
      const int transfers = running[changed] > 0 && random.uniform() < 0.6 ? -1 : 1;
      running[changed] += transfers;
      sharing.change(changed, transfers);

      std::vector<double> fill(links);
      std::vector<double> fastest(links);
      for (DemandId id = 0; id < std::ssize(demands); ++id) {
        if (running[id] == 0) continue;
        for (const LinkLoad& load : demands[id].loads) {
          fill[load.link] += running[id] * sharing.rate(id).value * load.seconds_per_byte;
          fastest[load.link] = std::max(fastest[load.link], sharing.rate(id).value);
        }
      }
      CHECK(*std::ranges::max_element(fill) < 1.001);
      // The definition: every flow crosses a full link on which no flow is faster.
      for (DemandId id = 0; id < std::ssize(demands); ++id) {
        CHECK((running[id] == 0 || std::ranges::any_of(demands[id].loads, [&](const LinkLoad& load) {
                 return fill[load.link] > 0.999 && sharing.rate(id).value > 0.999 * fastest[load.link];
               })));
      }
    }
  }
}

TEST_CASE("a task on two streams starts when the last reaches it") {
  TaskGraph graph;
  Stream quick;
  Stream slow;
  graph.enqueue(quick, graph.add(fixed_task(1)));
  graph.enqueue(slow, graph.add(fixed_task(3)));
  const TaskId collective = graph.add(fixed_task(0.5));
  graph.enqueue(quick, collective);
  graph.enqueue(slow, collective);
  const Execution execution = execute(graph, {});
  CHECK(end_of(execution, collective) == 3.5);
  CHECK(execution.spans[collective].released_by == 1);
}

TEST_CASE("a drag slows a processor's work for as long as it lasts") {
  // Beside a drag of 100% for 1 s, 0.5 s of the work gets done. If only half of the work feels it, 1 / 1.5 s does.
  for (const auto& [share, end] : {std::pair{1.0F, 2.5}, {0.5F, 3 - 1 / 1.5}}) {
    TaskGraph graph{.drags = {{{0}, 1.0}}, .processors = 1};
    graph.add({.fixed = Time::from({2}), .processor = 0, .dragged_share = share});
    graph.add({.fixed = Time::from({1}), .drag = 0});
    CHECK(end_of(execute(graph, {}), 0) == doctest::Approx(end));
  }
}

TEST_CASE("a cycle is an error that says who waits for what") {
  TaskGraph graph;
  graph.add(fixed_task(1));
  graph.add(fixed_task(1));
  graph.order(0, 1);
  graph.order(1, 0);
  CHECK_THROWS_WITH_AS(execute(graph, {}), doctest::Contains("0 waits for 1"), Deadlock);
}

}  // namespace
}  // namespace rackcast
