#include "scenarios/import/clusters/file_graph.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/io/files.hpp"
#include "scenarios/study/evaluate.hpp"
#include "tests/scenarios/priced_cluster.hpp"
#include "tests/scenarios/scenario_helpers.hpp"
#include "tests/topologies/wired.hpp"

namespace rackcast::scenario_tests {
namespace {

// Six nodes of two GPUs and two rails. The second node lacks a cable and the fifth has one at half its rate. Each leaf
// has two cables to each of two spines, but the first lacks one.
Cluster discovered_cluster() {
  const std::string path = "tests/fixtures/clusters/ibnetdiscover.txt";
  Cluster cluster = wired::plain_cluster(6, 2);
  cluster.fabric.topology = Topology::custom;
  cluster.fabric.custom =
      graph_of({understand_subnet(read_ibnetdiscover(read_text(path, mebibytes(1)), path).value_or(IbSubnet{}), path)});
  return cluster;
}

// Of a gigabyte between each pair of GPUs, on the fullest link of a tier.
double discovered_ms(Tier tier, const std::vector<std::pair<int, int>>& pairs) {
  return wired::times_of(discovered_cluster(), [&](Traffic& traffic) {
    for (const auto& [from, to] : pairs) traffic.send(from, to, wired::gigabyte);
  })[tier];
}

// Leaves of four nodes with eight NICs each, all under one drawn switch.
Bill bill_of_drawn_tree(int leaves, int ports = 64) {
  Json graph{{"switches", Json::array({Json{{"name", "top"}}})}};
  for (int leaf = 0; leaf < leaves; ++leaf) {
    graph["switches"].push_back({{"name", fmt::format("leaf{}", leaf)}, {"nodes", 4}});
    graph["links"].push_back({{"from", fmt::format("leaf{}", leaf)}, {"to", "top"}});
  }
  return priced_cluster(
             fmt::format(R"({{"node": {{"gpu": "h100-sxm"}}, "fabric": {{"switch_ports": {}, "topology": {}}}}})",
                         ports, graph.dump()))
      .bill();
}

std::string all_warnings(const std::vector<std::string>& warnings) {
  std::string text;
  for (const std::string& warning : warnings) text += warning + "\n";
  return text;
}

}  // namespace

TEST_CASE("traffic on a discovered fabric meets its missing and slow cables") {
  CHECK(discovered_ms(Tier::node_leaf, {{0, 4}}) == reading::near(20));          // 1 GB at 50 GB/s
  CHECK(discovered_ms(Tier::leaf_spine, {{0, 4}}) == 0);                         // one rail, under one leaf
  CHECK(discovered_ms(Tier::node_leaf, {{8, 6}}) == reading::near(40));          // 2xNDR is 25 GB/s
  CHECK(discovered_ms(Tier::node_leaf, {{2, 0}, {3, 1}}) == reading::near(40));  // two NICs on one cable
  // 2 GB leave the first leaf on three cables of 50 GB/s. The last leaf has three such, and one of 25 GB/s.
  CHECK(discovered_ms(Tier::leaf_spine, {{0, 6}, {4, 10}}) == reading::near(2e3 / 150));
  CHECK(discovered_ms(Tier::leaf_spine, {{7, 1}, {11, 5}}) == reading::near(2e3 / 175));
}

TEST_CASE("a job runs on ibnetdiscover's file, and its result repeats the flaws") {
  std::vector<std::string> sets{"cluster.fabric.topology=../clusters/ibnetdiscover.txt", "cluster.nodes=null",
                                "cluster.node.gpus=2", "workload.global_batch=48"};
  const Scenario scenario = small_with(sets);
  CHECK(scenario.cluster.nodes == 6);
  const std::string warnings = all_warnings(evaluate(scenario).summary.warnings);
  check_says(warnings, {"leaf-a0 to spine-2", "gpu5 to leaf-b0 (2xNDR, not 4xNDR)"});
  const Inventory parts = take_inventory(scenario.cluster);
  CHECK(parts.leaves == 4);
  CHECK(parts.spines == 2);
  CHECK(parts.cables(Tier::leaf_spine) == 15);

  const Json resolved = scenario_json(scenario);
  CHECK(scenario_json(read_scenario(resolved, "elsewhere/copy.json")).dump() == resolved.dump());

  sets.emplace_back("cluster.fabric.node_names=gpu[1,3-4]");
  CHECK(small_with(sets).cluster.nodes == 3);
  sets.emplace_back("cluster.fabric.node_names=gpu9");
  check_refused(sets, {"cluster.fabric.node_names", "gpu9"});
  check_refused({"cluster.fabric.topology=../clusters/slurm.conf"}, {"slurm.conf", "no network"});
}

TEST_CASE("a drawn switch with more cables than ports is priced as the switches that it takes") {
  // The counts are those of NVIDIA's DGX SuperPOD of 64 and of 512 nodes.
  const Bill row = bill_of_drawn_tree(16);
  CHECK(row.inventory.leaves == 16);
  CHECK(row.inventory.spines == 8);
  check_says(all_warnings(row.warnings), {"top needs 512 ports, and a switch has 64", "priced as the 8"});

  const Inventory levels = bill_of_drawn_tree(128).inventory;
  CHECK(levels.spines == 128);
  CHECK(levels.cores == 64);
  CHECK(levels.cables(Tier::spine_core) == 4096);

  CHECK(bill_of_drawn_tree(2).inventory.overfull.empty());
  CHECK(bill_of_drawn_tree(16, 512).inventory.spines == 1);
}

}  // namespace rackcast::scenario_tests
