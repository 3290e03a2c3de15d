#include <doctest/doctest.h>

#include <cmath>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "models/neighbours/shared_collective.hpp"
#include "models/neighbours/shared_runs.hpp"
#include "tests/models/round_machine.hpp"

namespace rackcast::by_hand {
namespace {

std::shared_ptr<const Allocation> pair_of(const std::shared_ptr<const Hardware>& hardware, int from, int to) {
  return std::make_shared<const Allocation>(hardware, std::vector{from, to});
}

Demand one_flow(const Allocation& pair, std::uint64_t hash = 1) {
  return Traffic(pair, hash).demand_of([](Traffic& traffic) { traffic.send(0, 1, Bytes{1}); }, 1);
}

// It sends at its NIC's 50 GB/s for the first `busy` of every `period`.
Neighbour pulsing(std::shared_ptr<const Allocation> pair, Seconds busy, Seconds period) {
  const std::vector<Demand> demands{one_flow(*pair)};
  Rhythm rhythm = rhythm_of(pair->links(), demands, {{{{}, busy, gigabytes_per_second(50) * busy}}}, period);
  return {std::move(pair), std::move(rhythm)};
}

// Of a flow from node 0 to node 4 that takes `alone` by itself.
double mean_seconds(const Neighbourhood& around, Seconds alone, int moments, std::uint64_t hash = 1) {
  const Demand own = one_flow(*around.nodes(), hash);
  const Task task{.bytes_per_flow = gigabytes_per_second(50) * alone, .demand = 0};
  return SharedRuns(&around, {&own, 1}).mean_time(task, moments).value;
}

TEST_CASE("a pulse gives its bursts one by one, or several as one with their pauses after them") {
  // 10 bytes from 1 s to 2 s, and 20 from 3 s to 5 s, every 10 s.
  const Pulse pulse({}, {{{3}, {5}, {20}}, {{1}, {2}, {10}}}, {10});
  const auto check = [&](double from, double grain, std::vector<double> wait_bytes_rest_next) {
    const Pulse::Beat beat = pulse.beat({from}, {grain});
    const std::vector got{beat.wait.value, beat.bytes.value, beat.rest.value, beat.next.value};
    for (std::size_t index = 0; index < got.size(); ++index) {
      CHECK(got[index] == doctest::Approx(wait_bytes_rest_next[index]));
    }
  };
  check(0, 0.1, {1, 10, 0, 2});
  check(2, 0.1, {1, 20, 0, 5});
  check(4, 0.1, {0, 10, 0, 5});   // the second half of a burst
  check(0, 2.5, {1, 30, 1, 5});   // both, with the second between them
  check(6, 21, {5, 70, 14, 32});  // from 11 s to 32 s: two periods and a burst, which are busy for 3 + 3 + 1 s
  CHECK(pulse.mean_rate().value == doctest::Approx(3));
}

TEST_CASE("a neighbour that never rests takes half of a shared uplink") {
  const auto hardware = two_thin_leaves();
  const Neighbourhood around(pair_of(hardware, 0, 4), {pulsing(pair_of(hardware, 1, 5), {1}, {1})}, 1);
  CHECK(mean_seconds(around, {0.02}, 4) == near(0.04, 1e-4));
}

TEST_CASE("a brief transfer meets a neighbour as often as that is busy") {
  // At a quarter of the moments it takes 2 ms and otherwise 1 ms, whatever the seed.
  const auto hardware = two_thin_leaves();
  for (const std::uint64_t seed : {1, 2, 3}) {
    const Neighbourhood around(pair_of(hardware, 0, 4), {pulsing(pair_of(hardware, 1, 5), {10}, {40})}, seed);
    CHECK(mean_seconds(around, {1e-3}, 48) == near(1.25e-3, 1e-3));
  }
}

TEST_CASE("a long transfer holds up the neighbour that holds it up, however coarsely that is played") {
  // The neighbour's 10 ms take 20 at half rate, and it then rests for 10. In those 30 ms the job does 10 + 10 ms of
  // its own work, so it takes 1.5 times as long. Over 1 s each burst is played, and over 1,000 s hundreds are one.
  const auto hardware = two_thin_leaves();
  const Neighbourhood around(pair_of(hardware, 0, 4), {pulsing(pair_of(hardware, 1, 5), {0.01}, {0.02})}, 1);
  CHECK(mean_seconds(around, {1}, 8) == near(1.5, 0.005));
  CHECK(mean_seconds(around, {1000}, 8) == near(1500, 0.005));
}

TEST_CASE("neighbours meet a job only on its own links") {
  const auto hardware = two_thin_leaves();
  const auto own = pair_of(hardware, 0, 4);
  const Neighbour under_one_leaf = pulsing(pair_of(hardware, 1, 2), {1}, {1});
  CHECK(under_one_leaf.rhythm.empty());
  const Neighbourhood the_other_way(own, {under_one_leaf, pulsing(pair_of(hardware, 7, 3), {1}, {1})}, 1);
  CHECK_FALSE(the_other_way.meets(one_flow(*own)));
  CHECK(mean_seconds(the_other_way, {0.02}, 2) == near(0.02, 1e-4));
}

TEST_CASE("a hashed flow either collides with a neighbour's or does not") {
  // Two uplinks of 50 GB/s. Adaptive routing would fit both flows, and a steady load would slow every hash alike.
  Cluster cluster = round_cluster(8);
  cluster.fabric.nics_per_leaf = 4;
  cluster.fabric.oversubscription = {2};
  cluster.fabric.routing = Routing::ecmp;
  const auto hardware = build_hardware(machine_of(cluster), round_profile());
  const Neighbourhood around(pair_of(hardware, 0, 4), {pulsing(pair_of(hardware, 1, 5), {1}, {1})}, 1);
  std::set<long> milliseconds;
  for (std::uint64_t hash = 1; hash <= 20; ++hash)
    milliseconds.insert(std::lround(1e3 * mean_seconds(around, {0.02}, 1, hash)));
  CHECK(milliseconds == std::set<long>{20, 40});
}

TEST_CASE("a collective beside a collective") {
  // Each sends 1 GB each way in 14 us + 20 ms. Beside the other, its bytes take 40 ms, less at most the 14 us for which
  // the other pauses between two calls.
  const auto hardware = two_thin_leaves();
  const CollectiveJob job{.operation = Operation::send_recv, .sizes = {{1e9}}};
  const auto others = pair_of(hardware, 1, 5);
  const auto around = std::make_shared<const Neighbourhood>(
      pair_of(hardware, 0, 4), std::vector<Neighbour>{{others, collective_rhythm(job, *others, round_profile(), 1)}},
      1);
  const CollectiveResult result = simulate_shared_collective(job, round_profile(), {.neighbours = around});
  CHECK(result.points.at(0).time.value == near(0.040, 1e-3));
  CHECK(result.tiers.back().tier == Tier::leaf_spine);
  CHECK(result.tiers.back().others == near(20.0 / 20.014, 1e-3));
}

}  // namespace
}  // namespace rackcast::by_hand
