#include <algorithm>
#include <cmath>

#include "models/collectives/tuner.hpp"
#include "sim/random.hpp"
#include "tests/scenarios/network/timed.hpp"

namespace rackcast::timed {
namespace {

template <class T>
T one_of(Random& random, std::initializer_list<T> choices) {
  return *(choices.begin() + random.below(static_cast<int>(choices.size())));
}

Scenario random_collective(std::uint64_t seed) {
  Random random(seed);
  const auto set = [&](const char* key, std::initializer_list<const char*> values) {
    return fmt::format("{}={}", key, one_of(random, values));
  };
  const int gpus = one_of(random, {1, 2, 4, 8});
  Scenario scenario = collective_with(
      {set("workload.operation",
           {"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast", "send_recv", "permutation"}),
       R"(workload.sizes={"from": 1, "to": "64 GiB", "factor": 7})",
       fmt::format("cluster.nodes={}", one_of(random, {2 + random.below(8), 2 + random.below(150)})),
       fmt::format("cluster.node.gpus={}", gpus),
       fmt::format("cluster.node.nics={}", one_of(random, {1, gpus, gpus, 2 * gpus})),
       set("cluster.node.gpu", {"h100-sxm", "a100-sxm-80gb", "b200", "mi300x", "h100-nvl", "h200-nvl", "l40s"}),
       set("cluster.node.nic_rate", {"100 Gb/s", "400 Gb/s"}), set("cluster.placement", {"packed", "scattered"}),
       set("cluster.fabric.technology", {"infiniband", "roce", "efa", "slingshot", "omnipath", "tcp"}),
       set("cluster.fabric.topology", {"fat-tree", "rail-only", "dragonfly", "dragonfly+"}),
       set("cluster.fabric.routing", {"adaptive", "ecmp", "static", "spray"}),
       set("cluster.fabric.oversubscription", {"1", "2", "8"}), set("cluster.fabric.rail_optimized", {"true", "false"}),
       set("cluster.fabric.switch_ports", {"40", "64"}), set("cluster.fabric.tenant_load", {"0", "0", "0.5"}),
       set("cluster.fabric.in_network_reduction", {"false", "false", "true"})});
  scenario.seed = seed;
  return scenario;
}

// The least share of the buffer that must enter some node, whatever the algorithm.
double share_into_a_node(Operation operation, const Cluster& cluster) {
  const double remote = 1 - 1.0 / cluster.nodes;
  if (operation == Operation::all_to_all) return remote * cluster.node.gpus;
  return operation == Operation::all_gather || operation == Operation::reduce_scatter ? remote : 1;
}

TEST_CASE("every time is finite, grows with the size, and beats no NIC") {
  for (std::uint64_t seed = 1; seed <= 300; ++seed) {
    CAPTURE(seed);
    const Scenario scenario = random_collective(seed);
    const Cluster& cluster = scenario.cluster;
    const double share = share_into_a_node(std::get<CollectiveJob>(scenario.workload).operation, cluster);
    const CollectiveResult result = run_collective(scenario);
    const CollectivePoint* before = nullptr;
    for (const CollectivePoint& point : result.points) {
      REQUIRE(std::isfinite(point.slowest.value + point.bus_rate.value));
      REQUIRE(point.fastest >= point.size * share / (cluster.node.nic_rate * cluster.node.nics));
      REQUIRE(point.fastest <= point.time);
      // NCCL chooses blind to the fabric, so a change of algorithm may go either way.
      if (before != nullptr && before->algorithm == point.algorithm && before->protocol == point.protocol) {
        REQUIRE(point.time >= before->time);
      }
      before = &point;
    }
    REQUIRE(std::isfinite(result.peak_bus_rate.value));
    for (const TierLoad& tier : result.tiers) REQUIRE(tier.peak <= 1 + 1e-9);
  }
}

TEST_CASE("an all-to-all beats no tier's cables") {
  // Whatever the routes, what leaves a leaf or a group must cross one of that tier's cables, which carry both ways.
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    CAPTURE(seed);
    Scenario scenario = random_collective(seed);
    std::get<CollectiveJob>(scenario.workload).operation = Operation::all_to_all;
    Cluster& cluster = scenario.cluster;
    cluster.node.nics = cluster.node.gpus;
    const Inventory inventory = take_inventory(cluster);
    const bool groups = inventory.cables(Tier::group_global) > 0;
    const bool tree = cluster.fabric.topology == Topology::fat_tree || cluster.fabric.topology == Topology::rail_only;
    if (!groups && (!tree || inventory.spines == 0)) continue;
    // A leaf serves at most as many nodes as it has NICs; a group at most twice its share of the nodes.
    const double near_nodes = groups ? 2.0 * cluster.nodes / inventory.pods : inventory.nics_per_leaf;
    const CollectivePoint point = run_collective(scenario).points.back();
    const Bytes crossing = point.size * cluster.gpus() * std::max(0.0, 1 - near_nodes / cluster.nodes);
    const auto cables =
        static_cast<double>(groups ? 2 * inventory.cables(Tier::group_global) : inventory.cables(Tier::leaf_spine));
    REQUIRE(point.fastest >= crossing / (cluster.node.nic_rate * cables * (1 - cluster.fabric.tenant_load)));
  }
}

TEST_CASE("under adaptive routing, more oversubscription is never faster") {
  int slower = 0;
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    CAPTURE(seed);
    Scenario scenario = random_collective(seed);
    scenario.cluster.fabric.routing = Routing::adaptive;
    std::vector<CollectivePoint> before;
    for (const double ratio : {1.0, 1.5, 2.0, 4.0, 8.0}) {
      scenario.cluster.fabric.oversubscription = {ratio};
      const std::vector<CollectivePoint> points = run_collective(scenario).points;
      for (std::size_t index = 0; index < before.size(); ++index) {
        REQUIRE(points[index].time >= before[index].time * (1 - 1e-9));
      }
      if (!before.empty() && points.back().time > before.back().time * 1.1) ++slower;
      before = points;
    }
  }
  CHECK(slower > 20);
}

TEST_CASE("the tuner's estimate, which bounds the plan search, is never above the simulated time") {
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    CAPTURE(seed);
    const Scenario scenario = random_collective(seed);
    const auto& job = std::get<CollectiveJob>(scenario.workload);
    if (job.operation == Operation::send_recv || job.operation == Operation::permutation) continue;
    const auto profile = profile_of(scenario);
    const Allocation network(scenario.cluster, link_efficiency(*profile, scenario.cluster), seed);
    Group group;
    for (int gpu = 0; gpu < scenario.cluster.gpus(); ++gpu) group.push_back(gpu);
    const Tuner tuner(scenario.cluster, *profile);
    for (const CollectivePoint& point : run_collective(scenario).points) {
      REQUIRE(tuner.choose(shape_of(network, group), {job.operation, point.size}).estimate <=
              point.fastest * (1 + 1e-9));
    }
  }
}

TEST_CASE("one seed gives one answer, and another seed other hashes") {
  Scenario scenario =
      collective_with({"cluster.nodes=128", "cluster.fabric.technology=roce", "cluster.placement=scattered",
                       "cluster.fabric.queue_pairs=16", "cluster.fabric.switch_ports=64"});
  const CollectivePoint first = run_collective(scenario).points[0];
  CHECK(run_collective(scenario).points[0].time == first.time);
  CHECK(first.fastest < first.slowest);
  bool differs = false;
  for (scenario.seed = 2; scenario.seed < 6; ++scenario.seed) {
    differs = differs || run_collective(scenario).points[0].time != first.time;
  }
  CHECK(differs);
}

}  // namespace
}  // namespace rackcast::timed
