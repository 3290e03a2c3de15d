#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "tests/topologies/wired.hpp"
#include "topologies/fabrics/leaf_layout.hpp"
#include "topologies/routing/tier_loads.hpp"

namespace rackcast::wired {
namespace {

TEST_CASE("a divisor divides exactly") {
  constexpr int largest = std::numeric_limits<int>::max();
  Random random(1);
  for (const int size : {1, 2, 3, 7, 64, 127, 641, 65'537, 100'000'000, largest}) {
    const Divisor divisor(size);
    const int multiple = largest / size * size;
    for (const int count : {0, size - 1, size, multiple - 1, multiple, largest, random.below(largest)}) {
      CHECK(divisor.quotient(count) == count / size);
      CHECK(divisor.remainder(count) == count % size);
    }
  }
}

TEST_CASE("a sheet keeps its sums and their order as it outgrows its table") {
  Links links;
  links.add(1'000'000, Tier::leaf_spine, {2});
  LoadSheet sheet(links);
  for (const int used : {100, 5000, 100}) {
    for (int round = 0; round < 2; ++round) {
      for (int index = used; index > 0; --index) sheet.add(index * 128, index);
    }
    const std::vector<LinkLoad> loads = sheet.take_list(3);
    REQUIRE(std::ssize(loads) == used);
    // Twice `index` bytes, times 3, at 2 bytes a second.
    CHECK(std::ranges::all_of(loads, [index = used + 1](const LinkLoad& load) mutable {
      --index;
      return load.link == index * 128 && load.seconds_per_byte == 3 * index;
    }));
  }
}

TEST_CASE("a count that overflows, or stands on a slow link, is listed") {
  Links links;
  links.add(100, Tier::leaf_spine, {1});
  links.slow_down(30, 0.5);
  LoadSheet sheet(links);
  sheet.add(40, 1);
  REQUIRE(sheet.start_counting(10, 2));
  for (const LinkId link : {20, 20, 30, 40, 50}) sheet.add(link, 40'000);
  sheet.stop_counting();
  CHECK_FALSE(sheet.start_counting(10, 3));
  const Demand demand = sheet.take(1);
  std::map<LinkId, double> loads;
  for (const auto& [link, load] : demand.loads) CHECK(loads.emplace(link, load).second);
  CHECK(loads == std::map<LinkId, double>{{20, 160'000}, {30, 160'000}, {40, 80'001}, {50, 80'000}});
  CHECK(demand.loads.listed().size() == 3);
}

// Lays shifts over every 4th node's second GPU at once, and send by send.
void check_shifts_agree(const Cluster& cluster, bool counted) {
  const Allocation allocation(cluster, {}, 1);
  std::vector<int> gpus;
  for (int node = 0; node < cluster.nodes; node += 4) gpus.push_back(node * cluster.node.gpus + 1);
  const std::vector<Shift> shifts{{1, 0.4}, {2, 0.2}, {4, 0.1}, {8, 0.1}};
  Traffic traffic(allocation, 1);
  traffic.shift(gpus, shifts, 2, 1);
  const Demand at_once = traffic.take(1e9);
  for (const Shift& each : shifts) {
    for (std::size_t from = 0; from < gpus.size(); ++from) {
      traffic.send(gpus[from], gpus[(from + each.distance) % gpus.size()], {each.bytes}, 2);
    }
  }
  const Demand one_by_one = traffic.take(1e9);
  CHECK((at_once.loads.counted() != nullptr) == counted);

  std::vector<double> differences(allocation.links().size());
  for (const auto& [link, load] : at_once.loads) differences[link] += load;
  for (const auto& [link, load] : one_by_one.loads) differences[link] = std::abs(differences[link] / load - 1);
  CHECK(std::ranges::max(differences) < 1e-12);
  const auto tiers = [&](const Demand& demand) {
    return tier_loads(allocation.links(), std::vector{demand, demand}, std::vector<Bytes>{{1}, {2}}, {10});
  };
  const std::vector<TierLoad> expected = tiers(one_by_one);
  const std::vector<TierLoad> found = tiers(at_once);
  REQUIRE(found.size() == expected.size());
  for (std::size_t index = 0; index < found.size(); ++index) {
    CHECK(found[index].mean == near(expected[index].mean));
    CHECK(found[index].peak == near(expected[index].peak));
  }
}

TEST_CASE("shifts laid at once load every link as their sends do") {
  Cluster cluster = plain_cluster(8192, 2);
  cluster.placement = Placement::scattered;
  cluster.fabric.routing = Routing::ecmp;
  bool counted = true;
  SUBCASE("hashed") { cluster.fabric.queue_pairs = 3; }
  SUBCASE("static") { cluster.fabric.routing = Routing::fixed; }
  SUBCASE("two NICs a GPU") { cluster.node.nics = 4; }
  SUBCASE("dead cables") { cluster.fabric.failed_links = {.count = 50}; }
  SUBCASE("slow cables") { cluster.fabric.failed_links = {.count = 50, .speed = 0.5}; }
  SUBCASE("a dragonfly") { cluster.fabric.topology = Topology::dragonfly; }
  SUBCASE("a dragonfly+") { cluster.fabric.topology = Topology::dragonfly_plus; }
  SUBCASE("an adaptive dragonfly") {
    cluster.fabric.topology = Topology::dragonfly;
    cluster.fabric.routing = Routing::adaptive;
    counted = false;
  }
  check_shifts_agree(cluster, counted);
}

}  // namespace
}  // namespace rackcast::wired
