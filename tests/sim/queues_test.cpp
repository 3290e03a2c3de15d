// The queues model on fabrics small enough to work out by hand. Every link carries 50 GB/s, which is 50 KB a step.

#include <doctest/doctest.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "sim/error.hpp"
#include "sim/queues/pauses.hpp"
#include "sim/queues/queues_model.hpp"
#include "sim/simulation.hpp"

namespace rackcast {
namespace {

constexpr double queued_rate = 50e9;
constexpr LinkId first_unqueued = 1000;
constexpr double no_window = std::numeric_limits<double>::infinity();

// A flow for each path.
Demand demand_along(const std::vector<std::vector<LinkId>>& paths, double window = no_window) {
  Demand demand{.window = Bytes{window}};
  std::vector<Flow> flows;
  for (const std::vector<LinkId>& path : paths) {
    const auto kind = path.front() < first_unqueued ? FlowEnd::Kind::nic : FlowEnd::Kind::gpu;
    Flow& flow = flows.emplace_back(Flow{{kind}, {kind}});
    for (const LinkId link : path) {
      flow.path.push_back({link, 1 / queued_rate});
      std::vector<LinkLoad>& loads = demand.loads.listed();
      auto sum = std::ranges::find(loads, link, &LinkLoad::link);
      if (sum == loads.end()) sum = loads.insert(sum, {link});
      sum->seconds_per_byte += 1 / queued_rate;
    }
  }
  demand.list_flows = [flows] { return flows; };
  return demand;
}

struct QueuedBench {
  struct Start {
    Demand demand;
    double bytes = 0;
    double at_us = 0;
  };
  PauseLog log;
  QueueSettings settings{.link = [](LinkId link) { return QueuedLink{{link < first_unqueued ? queued_rate : 0}}; },
                         .pause_threshold = {200e3},
                         .cable_latency = {500e-9},
                         .switch_latency = {500e-9},
                         .log = &log};

  // When each ends, in microseconds.
  std::vector<double> run(const std::vector<Start>& starts) const {
    Simulation simulation({.network = [&](Clock& clock) { return make_queues_model(clock, settings); }});
    std::vector<double> ends(starts.size());
    for (std::size_t index = 0; index < starts.size(); ++index) {
      const Start& start = starts[index];
      simulation.start({Time::from(microseconds(start.at_us)), {start.bytes}, simulation.add_demand(start.demand)},
                       [&, index] { ends[index] = simulation.now().seconds().value * 1e6; });
    }
    simulation.run();
    return ends;
  }
};

doctest::Approx within_share(double value, double share) { return doctest::Approx(value).epsilon(share).scale(0); }

// Four senders of 50 MB to NIC 20. Only the first comes over link 10, which the victim's 5 MB also take to NIC 21.
std::vector<QueuedBench::Start> incast_and_victim(double window, double scale = 1) {
  std::vector<QueuedBench::Start> starts;
  starts.reserve(5);
  for (LinkId sender = 0; sender < 4; ++sender) {
    starts.push_back({demand_along({{sender, 10 + sender, 20}}, window), 50e6 * scale});
  }
  starts.push_back({demand_along({{4, 10, 21}}, window), 5e6 * scale});
  return starts;
}

TEST_CASE("on queues, an uncontended transfer takes its exact time in no steps") {
  QueuedBench bench;
  bench.settings.most_moves = 0;
  CHECK(bench.run({{demand_along({{0, 10, 20}}), 12'345e3}})[0] == within_share(246.9, 1e-5));
  // Two flows share one NIC at 25 GB/s from 100 us, until the second's 1 MB end at 140. The first has 4 MB left.
  const auto ends = bench.run({{demand_along({{0, 20}}), 10e6}, {demand_along({{0, 21}}), 1e6, 100}});
  CHECK(ends[1] == within_share(140, 1e-4));
  CHECK(ends[0] == within_share(220, 1e-4));
}

TEST_CASE("a window allows its bytes once a round trip") {
  // Four cables and three switches, there and back, are 7 us: 70 KB in each is 10 GB/s.
  CHECK(QueuedBench().run({{demand_along({{0, 10, 11, 20}}, 70e3), 10e6}})[0] == within_share(1000, 1e-4));
}

TEST_CASE("a transfer ends with the later of its parts inside and outside the node") {
  // Two flows on one link inside take 2 x 20 us.
  CHECK(QueuedBench().run({{demand_along({{0, 20}, {1000}, {1000}}), 1e6}})[0] == within_share(40, 1e-4));
}

TEST_CASE("pauses slow a victim to the pace of the incast on its link") {
  QueuedBench bench;
  const auto ends = bench.run(incast_and_victim(no_window));
  // The receiver is never idle: 200 MB at 50 GB/s.
  CHECK(*std::ranges::max_element(ends) == within_share(4000, 0.005));
  // The victim moves in step with a sender that gets a quarter of the receiver: 5 MB at 12.5 GB/s, less the 0.2 MB that
  // go before the first pause. At its fair 37.5 GB/s it would take 133 us.
  CHECK(ends[4] == within_share(390, 0.08));
  const Pauses pauses = bench.log.summary();
  CHECK(pauses.worst_slowdown == within_share(390.0 / 133, 0.08));
  double incast_share = 0;
  for (const Pauses::Source& source : pauses.sources) incast_share += source.demand < 4 ? source.share : 0;
  CHECK(incast_share > 0.95);
}

TEST_CASE("a window below the threshold spares the victim") {
  QueuedBench bench;
  bench.settings.pause_threshold = {512e3};
  // It gets the 37.5 GB/s that the incast's sender leaves, once that has sent its first 400 KB.
  CHECK(bench.run(incast_and_victim(400e3))[4] == within_share(140, 0.06));
  CHECK(bench.log.summary().sources.empty());
}

TEST_CASE("pauses are put down to the neighbour that sets them off") {
  QueuedBench bench;
  auto starts = incast_and_victim(no_window);
  for (int sender = 0; sender < 4; ++sender) starts[sender].demand.neighbour = 2;
  // Another neighbour pauses only itself.
  for (LinkId sender = 50; sender < 52; ++sender) {
    starts.push_back({demand_along({{sender, 60}}), 50e6});
    starts.back().demand.neighbour = 1;
  }
  bench.run(starts);
  const Pauses pauses = bench.log.summary();
  REQUIRE(!pauses.sources.empty());
  CHECK(pauses.sources[0].neighbour == 2);
  CHECK(pauses.sources[0].share > 0.95);
  CHECK(pauses.lost_share() == within_share(1 - 133.0 / 390, 0.05));
}

TEST_CASE("steady contention is leapt over, at the speeds that steps find") {
  QueuedBench bench;
  // Steps all the way would be 4 million, of some 20 moves each.
  bench.settings.most_moves = 1e6;
  const auto ends = bench.run(incast_and_victim(no_window, 1000));
  CHECK(ends[4] == within_share(400e3, 0.05));
  CHECK(*std::ranges::max_element(ends) == within_share(4e6, 0.02));
}

TEST_CASE("a transfer's flows stay within a window of its slowest") {
  // Four of the first transfer's flows share NIC 21, at 12.5 GB/s each. Its other flow is held to that too, which
  // leaves 37.5 GB/s of link 10 to the second transfer, where an equal share would be 25.
  QueuedBench bench;
  bench.settings.pause_threshold = {2e6};
  const auto ends = bench.run({{demand_along({{0, 10, 20}, {1, 21}, {2, 21}, {3, 21}, {4, 21}}, 400e3), 50e6},
                               {demand_along({{5, 10, 22}}, 400e3), 30e6}});
  CHECK(ends[0] == within_share(4000, 0.02));
  CHECK(ends[1] == within_share(800, 0.03));
}

TEST_CASE("a circle of pauses is refused, and so is work past the limit") {
  QueuedBench bench;
  std::vector<QueuedBench::Start> circle;
  circle.reserve(4);
  for (LinkId flow = 0; flow < 4; ++flow) {
    circle.push_back({demand_along({{flow, 10 + flow, 10 + (flow + 1) % 4, 10 + (flow + 2) % 4, 20 + flow}}), 50e6});
  }
  CHECK_THROWS_WITH_AS(bench.run(circle), doctest::Contains("deadlocks"), InputError);
  bench.settings.most_moves = 100;
  CHECK_THROWS_WITH_AS(bench.run(incast_and_victim(no_window)), doctest::Contains("--network rates"), InputError);
  bench.settings.most_hops = 2;
  CHECK_THROWS_WITH_AS(bench.run(incast_and_victim(no_window)), doctest::Contains("more than 2 links"), InputError);
}

}  // namespace
}  // namespace rackcast
