#include "tests/topologies/wired.hpp"

namespace rackcast::wired {
namespace {

using reading::near;

TEST_CASE("a leaf's uplinks carry what leaves it, less what tenants take") {
  // Four leaves of 32 nodes, each of which sends 32 GB to the next: 20 ms on 32 uplinks, as on the NICs.
  Cluster cluster = plain_cluster(128);
  CHECK(shift(cluster, 32)[Tier::node_leaf] == near(20));
  CHECK(shift(cluster, 32)[Tier::leaf_spine] == near(20));
  cluster.fabric.oversubscription = {4};
  CHECK(shift(cluster, 32)[Tier::leaf_spine] == near(80));
  // A ring leaves each leaf once: 1 GB over 8 uplinks.
  CHECK(shift(cluster, 1)[Tier::leaf_spine] == near(2.5));
  cluster.fabric.tenant_load = 0.5;
  CHECK(shift(cluster, 32)[Tier::leaf_spine] == near(160));
  CHECK(shift(cluster, 32)[Tier::node_leaf] == near(20));
}

TEST_CASE("each tier of a three-tier tree has its own oversubscription") {
  Cluster cluster = plain_cluster(256);
  cluster.fabric.pod_nodes = 128;
  cluster.fabric.oversubscription = {2, 4};
  // A pod sends 128 GB over 4 x 16 leaf uplinks, and then over 16 spine uplinks.
  CHECK(shift(cluster, 128)[Tier::leaf_spine] == near(40));
  CHECK(shift(cluster, 128)[Tier::spine_core] == near(160));
  const Allocation allocation(cluster, {}, 1);
  CHECK(allocation.switches_between(0, 31) == 1);
  CHECK(allocation.switches_between(0, 32) == 3);
  CHECK(allocation.switches_between(0, 128) == 5);
}

TEST_CASE("static routing keeps a shift free of collisions, and hashing does not") {
  Cluster cluster = plain_cluster(256);
  cluster.fabric.routing = Routing::fixed;
  CHECK(shift(cluster, 32)[Tier::leaf_spine] == near(20));
  // 32 flows hashed onto 32 cables, 16 times over. A cable has 3 or more with chance 0.077, and 9 or more with 4e-7.
  cluster.fabric.routing = Routing::ecmp;
  const double one_pair = shift(cluster, 32)[Tier::leaf_spine];
  CHECK(one_pair >= 3 * 19.99);
  CHECK(one_pair <= 8 * 20.01);
  CHECK(shift(cluster, 32)[Tier::leaf_spine] == one_pair);
  // With 64 queue pairs a cable has 64 +- 8 flows, and the fullest of 512 lies 2 to 5 deviations up.
  cluster.fabric.queue_pairs = 64;
  CHECK(shift(cluster, 32)[Tier::leaf_spine] > 20 * 1.25);
  CHECK(shift(cluster, 32)[Tier::leaf_spine] < 20 * 1.63);
}

TEST_CASE("scattered placement sends a ring through the spines") {
  Cluster cluster = plain_cluster(1024);
  cluster.placement = Placement::scattered;
  // 31 neighbours in 32 are under another leaf, so some of the 32 leaves send all their 32 GB up.
  CHECK(shift(cluster, 1)[Tier::leaf_spine] == near(20));
  cluster.placement = Placement::packed;
  CHECK(shift(cluster, 1)[Tier::leaf_spine] == near(20.0 / 32));
}

TEST_CASE("rails keep neighbours under one leaf, and PXN keeps traffic on its rail") {
  Cluster cluster = plain_cluster(32, 8);
  CHECK(all_to_all(cluster)[Tier::leaf_spine] == 0);
  // 248 GB for other nodes; 7 GB within the node, and 7/8 of the 248 relayed.
  CHECK(all_to_all(cluster)[Tier::node_leaf] == near(248 * 20));
  CHECK(all_to_all(cluster)[Tier::scale_up] == near((7 + 217) / 0.3));
  // With four whole nodes to a leaf, each of its 32 GPUs sends 224 GB over 32 uplinks.
  cluster.fabric.rail_optimized = false;
  CHECK(all_to_all(cluster)[Tier::leaf_spine] == near(224 * 20));
}

TEST_CASE("a rail-only fabric reaches another rail through the node") {
  Cluster cluster = plain_cluster(64, 8);
  cluster.fabric.topology = Topology::rail_only;
  TierTimes times = times_of(cluster, [](Traffic& traffic) { traffic.send(0, 511, gigabyte, 1, Relay::where_needed); });
  CHECK(times[Tier::scale_up] == near(1 / 0.3));
  CHECK(times[Tier::node_leaf] == near(20));
  CHECK(times[Tier::leaf_spine] == 0);
}

TEST_CASE("an all-to-all loads the links alike, flow by flow or in bulk") {
  // 320 ranks are the first whole leaves beyond the 100,000 flows that are listed.
  for (const Topology topology : {Topology::fat_tree, Topology::dragonfly, Topology::dragonfly_plus}) {
    for (const Routing routing : {Routing::adaptive, Routing::fixed}) {
      Cluster cluster = plain_cluster(320);
      cluster.fabric.topology = topology;
      cluster.fabric.routing = routing;
      TierTimes listed = times_of(cluster, [](Traffic& traffic) {
        for (int from = 0; from < 320; ++from) {
          for (int to = 0; to < 320; ++to) traffic.send(from, to, gigabyte);
        }
      });
      const TierTimes bulk = all_to_all(cluster);
      CHECK(bulk.size() == listed.size());
      for (const auto& [tier, time] : bulk) CHECK(time == near(listed[tier], 0.01));
    }
  }
}

TEST_CASE("a dragonfly's minimal routes pile onto one bundle, and adaptive ones go round") {
  // Five groups of 4 switches with 4 nodes each. A group has 16 global cables, 4 to each other group.
  Cluster cluster = plain_cluster(80);
  cluster.fabric.topology = Topology::dragonfly;
  cluster.fabric.switch_ports = 16;
  cluster.fabric.pod_nodes = 16;
  cluster.fabric.routing = Routing::fixed;
  CHECK(shift(cluster, 16)[Tier::group_global] == near(16.0 / 4 * 20));
  // 4 GB go directly and 12 GB cross two cables: 28 GB for each 16 cables.
  cluster.fabric.routing = Routing::adaptive;
  CHECK(shift(cluster, 16)[Tier::group_global] == near(28.0 / 16 * 20));
  // Uniform traffic needs no detour: 16 x 64 GB over 16 cables.
  CHECK(all_to_all(cluster)[Tier::group_global] == near(64 * 20));
  // One group, with 2 cables between two switches. Of 4 GB, 2 go directly and 2 cross two cables: 6 GB on 6 cables.
  cluster.nodes = 16;
  CHECK(shift(cluster, 4)[Tier::group_local] == near(20));
}

TEST_CASE("a dragonfly+ is leaves and spines within a group") {
  // Two groups of two leaves with 32 nodes each, joined at 2:1 by 32 cables.
  Cluster cluster = plain_cluster(128);
  cluster.fabric.topology = Topology::dragonfly_plus;
  cluster.fabric.pod_nodes = 64;
  cluster.fabric.oversubscription = {2};
  CHECK(shift(cluster, 64)[Tier::leaf_spine] == near(20));
  CHECK(shift(cluster, 64)[Tier::group_global] == near(40));
}

TEST_CASE("a dragonfly+ of one leaf buys no spine") {
  Cluster cluster = plain_cluster(8);
  cluster.fabric.topology = Topology::dragonfly_plus;
  CHECK(take_inventory(cluster).spines == 0);
  CHECK(take_inventory(cluster).cables(Tier::leaf_spine) == 0);
  CHECK(shift(cluster, 1)[Tier::node_leaf] == near(20));
}

Cluster drawn_cluster() {
  Cluster cluster = plain_cluster(8);
  cluster.fabric.topology = Topology::custom;
  cluster.fabric.custom = {{{"a", 4}, {"b", 4}, {"s"}, {"t"}}, {{"a", "s"}, {"a", "t"}, {"b", "s"}, {"b", "t"}}};
  return cluster;
}

TEST_CASE("a drawn graph gets the cables that it asks for, and splits traffic by capacity") {
  Cluster cluster = drawn_cluster();
  CHECK(take_inventory(cluster).cables(Tier::leaf_spine) == 8);
  CHECK(shift(cluster, 4)[Tier::leaf_spine] == near(20));
  cluster.fabric.oversubscription = {2};
  CHECK(shift(cluster, 4)[Tier::leaf_spine] == near(40));
  // Three cables through s and one through t carry 4 GB as four equal cables would.
  cluster.fabric.custom.links[0].cables = cluster.fabric.custom.links[2].cables = 3;
  CHECK(shift(cluster, 4)[Tier::leaf_spine] == near(20));
}

TEST_CASE("a drawn graph with a mistake is refused") {
  Cluster cluster = drawn_cluster();
  cluster.nodes = 9;
  CHECK_REFUSED(take_inventory(cluster), "only 8 nodes");
  cluster.nodes = 8;
  cluster.fabric.custom.links.resize(2);
  CHECK_REFUSED(shift(cluster, 4), "no path joins");
  cluster.fabric.custom.links[0].to = "u";
  CHECK_REFUSED(take_inventory(cluster), "no switch has this name");
}

TEST_CASE("a fabric that cannot be wired names its limit") {
  Cluster cluster = plain_cluster(65'536);
  CHECK(take_inventory(cluster).cores == 1024);
  cluster.nodes += 1;
  CHECK_REFUSED(take_inventory(cluster), "reach 65536 such nodes");
  cluster = plain_cluster(128, 8);
  cluster.fabric.nics_per_leaf = 48;
  CHECK_REFUSED(take_inventory(cluster), "raise switch_ports to 96");
  cluster.fabric.planes = 3;
  CHECK_REFUSED(take_inventory(cluster), "a divisor");
  cluster.fabric.topology = Topology::dragonfly;
  CHECK_REFUSED(take_inventory(cluster), "only a fat tree has planes");
}

}  // namespace
}  // namespace rackcast::wired
