#include <fmt/core.h>

#include <cmath>
#include <set>

#include "tests/topologies/wired.hpp"

namespace rackcast::wired {
namespace {

using reading::near;

// Four leaves of 16 nodes, each with 16 uplinks. A shift by 16 fills every cable for 20 ms.
Cluster sixteen_uplinks(bool drawn) {
  Cluster cluster = plain_cluster(64);
  cluster.fabric.switch_ports = 32;
  if (!drawn) return cluster;
  cluster.fabric.topology = Topology::custom;
  CustomFabric& graph = cluster.fabric.custom;
  for (int leaf = 0; leaf < 4; ++leaf) graph.switches.push_back({fmt::format("leaf{}", leaf), 16});
  for (int spine = 0; spine < 16; ++spine) {
    graph.switches.push_back({fmt::format("spine{}", spine), 0});
    for (int leaf = 0; leaf < 4; ++leaf) {
      graph.links.push_back({graph.switches[leaf].name, graph.switches.back().name, 1, {}});
    }
  }
  return cluster;
}

// Three groups of one switch and four nodes, with one cable between each two.
Cluster triangle() {
  Cluster cluster = plain_cluster(12);
  cluster.fabric.topology = Topology::dragonfly;
  cluster.fabric.pod_nodes = cluster.fabric.nics_per_leaf = 4;
  cluster.fabric.oversubscription = {2};
  return cluster;
}

Cluster with_failed(Cluster cluster, Routing routing, int count, double speed) {
  cluster.fabric.routing = routing;
  cluster.fabric.failed_links = {count, speed};
  return cluster;
}

double longest(const TierTimes& times) {
  double most = 0;
  for (const auto& [tier, time] : times) most = std::max(most, time);
  return most;
}

TEST_CASE("adaptive routing loses a failed cable's capacity, and spraying moves at a slow cable's pace") {
  for (const bool drawn : {false, true}) {
    for (std::uint64_t seed = 1; seed <= 5; ++seed) {
      CAPTURE(drawn);
      const auto time = [&](Routing routing, double speed) {
        return shift(with_failed(sixteen_uplinks(drawn), routing, 1, speed), 16, seed)[Tier::leaf_spine];
      };
      CHECK(time(Routing::adaptive, 0.5) == near(20 * 16 / 15.5));
      CHECK(time(Routing::adaptive, 0) == near(20 * 16 / 15.0));
      CHECK(time(Routing::spray, 0.5) == near(40));
      CHECK(time(Routing::spray, 0) == near(20 * 16 / 15.0));
      // A pinned flow stays on a slow cable, and moves from a dead one onto another flow's.
      if (!drawn) CHECK(time(Routing::fixed, 0.25) == near(80));
      CHECK(time(Routing::fixed, 0) == near(40));
    }
  }
}

TEST_CASE("ECMP hashes flows off a dead cable, and loses none of their bytes") {
  for (const bool drawn : {false, true}) {
    Cluster cluster = with_failed(sixteen_uplinks(drawn), Routing::ecmp, 3, 0);
    cluster.fabric.queue_pairs = 64;
    const Allocation allocation(cluster, {}, 1);
    Traffic traffic(allocation, 1);
    for (int gpu = 0; gpu < 64; ++gpu) {
      for (const int distance : {16, 32, 48}) traffic.send(gpu, (gpu + distance) % 64, gigabyte);
    }
    int loaded = 0;
    double seconds = 0;
    for (const LinkLoad& load : traffic.take(1).loads) {
      if (allocation.links().tier(load.link) != Tier::leaf_spine) continue;
      ++loaded;
      seconds += load.seconds_per_byte;
    }
    // 61 cables both ways, and 192 GB up and down again at 50 GB/s.
    CHECK(loaded == 122);
    CHECK(seconds == near(2 * 192 / 50.0));
  }
}

TEST_CASE("a dragonfly goes through a third group round a dead global cable") {
  const auto time = [](Routing routing, int count, double speed) {
    return all_to_all(with_failed(triangle(), routing, count, speed))[Tier::group_global];
  };
  // Each cable carries 16 GB each way, and then the dead one's 16 GB too.
  CHECK(time(Routing::fixed, 0, 0) == near(320));
  CHECK(time(Routing::fixed, 1, 0) == near(640));
  CHECK(time(Routing::ecmp, 1, 0) == near(640));
  // Half of each 16 GB is counted as detoured: 144 GB in all, over 6, 5 and 4 one-way cables.
  CHECK(time(Routing::adaptive, 0, 0) == near(480));
  CHECK(time(Routing::adaptive, 1, 0.5) == near(576));
  CHECK(time(Routing::adaptive, 1, 0) == near(720));
  // A group's 32 GB, half of it on the cable of 25 GB/s.
  CHECK(time(Routing::spray, 1, 0.5) == near(640));
}

TEST_CASE("on any topology a slow cable is no worse than a dead one, and pinned flows find a way") {
  int slower = 0;
  for (const Topology topology : {Topology::fat_tree, Topology::dragonfly, Topology::dragonfly_plus}) {
    for (const int nodes : {128, 384}) {  // flow by flow, and in bulk
      for (int seed = 1; seed <= 3; ++seed) {
        CAPTURE(nodes);
        CAPTURE(seed);
        Cluster cluster = plain_cluster(nodes);
        cluster.fabric.topology = topology;
        cluster.fabric.switch_ports = 16;
        const auto time = [&](Routing routing, double speed) {
          return longest(times_of(
              with_failed(cluster, routing, 2 * seed, speed),
              [&](Traffic& traffic) { traffic.exchange(first_gpus(nodes), gigabyte, gigabyte); }, seed));
        };
        const double slow = time(Routing::adaptive, 0.3);
        CHECK(time(Routing::adaptive, 1) <= slow);
        CHECK(slow <= time(Routing::adaptive, 0));
        if (time(Routing::adaptive, 1) < slow) ++slower;
        // No less than the NICs need.
        for (const Routing routing : {Routing::fixed, Routing::ecmp}) {
          const double pinned = time(routing, 0);
          CHECK(std::isfinite(pinned));
          CHECK(pinned >= (nodes - 1) * 19.99);
        }
      }
    }
  }
  CHECK(slower >= 6);
}

TEST_CASE("the seed draws the failed cables") {
  std::set<LinkId> slow_links;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const Allocation allocation(with_failed(sixteen_uplinks(false), Routing::fixed, 1, 0.5), {}, seed);
    for (LinkId link = 0; link < allocation.links().size(); ++link) {
      if (allocation.links().seconds_per_byte(link) > 1.5 / 50e9) slow_links.insert(link);
    }
  }
  // Both ways of up to eight cables of 64.
  CHECK(slow_links.size() >= 10);
  CHECK(slow_links.size() <= 16);
}

TEST_CASE("too many failed cables, and dead ones that cut the fabric apart, are refused") {
  CHECK_REFUSED(all_to_all(with_failed(triangle(), Routing::adaptive, 4, 0.5)), "use at most 3");
  CHECK_REFUSED(all_to_all(with_failed(triangle(), Routing::adaptive, 2, 0)), "cut the fabric apart");
  CHECK_REFUSED(all_to_all(with_failed(sixteen_uplinks(true), Routing::ecmp, 64, 0)), "cut the fabric apart");
  CHECK_REFUSED(all_to_all(with_failed(plain_cluster(8), Routing::adaptive, 1, 0)), "slow_link_speed");
}

}  // namespace
}  // namespace rackcast::wired
