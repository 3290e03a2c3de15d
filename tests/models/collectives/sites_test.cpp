#include <doctest/doctest.h>

#include <numeric>

#include "models/collectives/transfers.hpp"
#include "tests/models/round_machine.hpp"
#include "topologies/fabrics/inventory.hpp"

namespace rackcast::by_hand {
namespace {

// Half of the round nodes in each site, joined by 10 GB/s.
Cluster in_two_sites(int nodes, Seconds latency, Bytes window = {1e12}) {
  Cluster cluster = round_cluster(nodes);
  cluster.fabric.sites = {nodes / 2, latency, gigabytes_per_second(10), window};
  return cluster;
}

double time_to_send(const Cluster& cluster, const std::vector<Send>& sends, Bytes size) {
  const Allocation nodes = alone_on(cluster, round_profile(), 1);
  const Tuner tuner(cluster, round_profile());
  Transfers transfers(nodes, tuner, 1);
  return transfers.make(transfers.open_sends(sends), {Operation::send_recv, size}).alone.value;
}

// Seconds that the busiest link of a tier needs for the demand.
double seconds_on(Tier tier, const Allocation& nodes, const Demand& demand) {
  double most = 0;
  for (const LinkLoad& load : demand.loads) {
    if (nodes.links().tier(load.link) == tier) most = std::max(most, load.seconds_per_byte);
  }
  return most;
}

}  // namespace

TEST_CASE("sites: a send pays the link's latency and rate, and sends one way share it") {
  const Cluster cluster = in_two_sites(4, microseconds(1000));
  // 14 us to start and 1 ms on the way; 100 MB take 10 ms on the link, and 2 ms between NICs of one site.
  CHECK(time_to_send(cluster, {{0, 2}}, {1e8}) == near_us(14 + 1000 + 10'000));
  CHECK(time_to_send(cluster, {{0, 1}}, {1e8}) == near_us(14 + 2000));
  CHECK(time_to_send(cluster, {{0, 2}, {1, 3}}, {1e8}) == near_us(14 + 1000 + 20'000));
  CHECK(time_to_send(cluster, {{0, 2}, {3, 1}}, {1e8}) == near_us(14 + 1000 + 10'000));
}

TEST_CASE("sites: a long link holds a connection to one window each round trip") {
  // 100 MB are 10 windows of 10 MB. A round trip takes 2 x (10 ms + 8 us), so they need 200 ms and not the link's 10.
  CHECK(time_to_send(in_two_sites(2, microseconds(10'000), {1e7}), {{0, 1}}, {1e8}) ==
        near_us(14 + 10'000 + 10 * 20'016));
}

TEST_CASE("sites: traffic for the other site climbs its own leaf's uplinks, listed or in bulk") {
  // Each site has 256 nodes under 8 leaves, whose 32 uplinks carry 1.6 TB/s. 512 ranks are too many to list.
  const Allocation nodes = alone_on(in_two_sites(512, {}), round_profile(), 1);
  std::vector<int> gpus(512);
  std::iota(gpus.begin(), gpus.end(), 0);
  Traffic traffic(nodes, 1);
  traffic.exchange(gpus, {}, {1});
  const Demand bulk = traffic.take(1);
  for (const int from : gpus) {
    for (const int to : gpus) traffic.send(from, to, {1});
  }
  for (const Demand& demand : {bulk, traffic.take(1)}) {
    CHECK(seconds_on(Tier::site_link, nodes, demand) == near(256.0 * 256 / 10e9));
    CHECK(seconds_on(Tier::leaf_spine, nodes, demand) == near(32.0 * (512 - 32) / 1.6e12));
  }
}

TEST_CASE("sites: each has the switches of a cluster of its size") {
  // 64 NICs fill one switch. In one hall, 128 would need 4 leaves and 2 spines.
  const Inventory two = take_inventory(in_two_sites(128, {}));
  CHECK(two.leaves == 2);
  CHECK(two.spines == 0);
  Cluster dragonfly = in_two_sites(128, {});
  dragonfly.fabric.topology = Topology::dragonfly;
  CHECK(reading::refusal([&] { take_inventory(dragonfly); }).find("fat-tree") != std::string::npos);
}

TEST_CASE("sites: dead cables slow the way to the link") {
  Cluster cluster = in_two_sites(16, {});
  cluster.fabric.nics_per_leaf = 4;
  cluster.fabric.failed_links = {1, 0};
  const Allocation nodes = alone_on(cluster, round_profile(), 1);
  Traffic traffic(nodes, 1);
  for (int gpu = 0; gpu < 16; ++gpu) traffic.send(gpu, (gpu + 8) % 16, {1});
  // One leaf's four NICs have three uplinks left.
  CHECK(seconds_on(Tier::leaf_spine, nodes, traffic.take(1)) == near(4 / 150e9));
}

}  // namespace rackcast::by_hand
