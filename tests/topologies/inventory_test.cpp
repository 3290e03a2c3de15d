#include "tests/topologies/wired.hpp"

namespace rackcast::wired {
namespace {

struct Reference {
  int nodes, leaves, spines, cores, leaf_spine, spine_core;
};

void check_against(const std::vector<Reference>& references, int ports) {
  for (const Reference& reference : references) {
    CAPTURE(reference.nodes);
    Cluster cluster = plain_cluster(reference.nodes, 8);
    cluster.fabric.switch_ports = ports;
    const Inventory inventory = take_inventory(cluster);
    CHECK(inventory.leaves == reference.leaves);
    CHECK(inventory.spines == reference.spines);
    CHECK(inventory.cores == reference.cores);
    CHECK(inventory.cables(Tier::node_leaf) == 8 * reference.nodes);
    CHECK(inventory.cables(Tier::leaf_spine) == reference.leaf_spine);
    CHECK(inventory.cables(Tier::spine_core) == reference.spine_core);
  }
}

TEST_CASE("NVIDIA's DGX SuperPOD H100, full units (RA-11333-001, table 3)") {
  check_against({{64, 16, 8, 0, 512, 0},
                 {128, 32, 16, 0, 1024, 0},
                 {256, 64, 32, 0, 2048, 0},
                 {512, 128, 128, 64, 4096, 4096},
                 {1024, 256, 256, 128, 8192, 8192},
                 {2048, 512, 512, 256, 16384, 16384}},
                64);
}

TEST_CASE("NVIDIA's DGX SuperPOD H100, as built (RA-11333-001, table 4)") {
  check_against({{31, 8, 4, 0, 256, 0}, {63, 16, 8, 0, 512, 0}, {95, 24, 16, 0, 768, 0}, {127, 32, 16, 0, 1024, 0}},
                64);
}

TEST_CASE("NVIDIA's DGX SuperPOD B300, with switches of 144 ports") {
  check_against({{72, 8, 4, 0, 576, 0},
                 {144, 16, 8, 0, 1152, 0},
                 {288, 32, 18, 0, 2304, 0},
                 {576, 64, 36, 0, 4608, 0},
                 {1296, 144, 72, 0, 10368, 0}},
                144);
}

TEST_CASE("DeepSeek's table of 64-port topologies (ISCA 2025, table 3)") {
  const auto check = [](const Cluster& cluster, int switches, int links) {
    const Inventory inventory = take_inventory(cluster);
    CHECK(inventory.leaves + inventory.spines + inventory.cores == switches);
    std::int64_t cables = -inventory.nics;
    for (const CableRun& run : inventory.runs) cables += run.cables;
    CHECK(cables == links);
  };
  check(plain_cluster(2048), 96, 2048);
  check(plain_cluster(65'536), 5120, 131'072);
  Cluster planes = plain_cluster(2048, 8);
  planes.fabric.planes = 8;
  check(planes, 768, 16'384);
  // 511 groups of 32 switches: 496 cables in each, and one between each two. The table also counts 511 half-cables,
  // since it takes all 512 global ports of a group as used.
  Cluster dragonfly = plain_cluster(261'632);
  dragonfly.fabric.topology = Topology::dragonfly;
  check(dragonfly, 16'352, 384'272 - 511);
}

TEST_CASE("oversubscription removes uplinks and spines, and leaves the leaves") {
  Cluster cluster = plain_cluster(128, 8);
  cluster.fabric.oversubscription = {4};
  const Inventory inventory = take_inventory(cluster);
  // 32 leaves with 8 uplinks each fill four spines of 64 ports.
  CHECK(inventory.leaves == 32);
  CHECK(inventory.cables(Tier::leaf_spine) == 256);
  CHECK(inventory.spines == 4);
}

TEST_CASE("a cluster that fits one switch has no spines, and one node has no switch") {
  CHECK(take_inventory(plain_cluster(8, 8)).leaves == 1);
  CHECK(take_inventory(plain_cluster(8, 8)).spines == 0);
  CHECK(take_inventory(plain_cluster(1, 8)).leaves == 0);
}

}  // namespace
}  // namespace rackcast::wired
