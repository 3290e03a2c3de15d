#include "scenarios/study/parts.hpp"
#include "tests/scenarios/network/timed.hpp"

namespace rackcast::timed {
namespace {

using reading::near;

TEST_CASE("the choice follows NCCL's: trees for small buffers, and switches that reduce for large ones") {
  const auto choice = [](std::vector<std::string> sets, const char* size) {
    sets.push_back(fmt::format(R"(workload.sizes=["{}"])", size));
    const CollectivePoint point = run_collective(collective_with(sets)).points.front();
    return fmt::format("{} {}", algorithm_name(point.algorithm), protocol_name(point.protocol));
  };
  CHECK(choice({"cluster.nodes=1"}, "1 KiB") == "ring ll");
  CHECK(choice({"cluster.nodes=1"}, "8 GiB") == "nvls simple");
  CHECK(choice({"cluster.nodes=1", "cluster.node.gpu=a100-sxm-80gb", "workload.gpus=2"}, "8 GiB") == "ring simple");
  CHECK(choice({"cluster.nodes=64"}, "1 KiB") == "tree ll");
  CHECK(choice({"cluster.nodes=64", "cluster.node.gpu=a100-sxm-80gb"}, "16 GiB") == "ring simple");
  CHECK(choice({"cluster.nodes=64", "cluster.fabric.in_network_reduction=true"}, "8 GiB") == "collnet simple");
  CHECK_REFUSED(choice({"workload.algorithm=collnet"}, "1 KiB"), "in_network_reduction");
  CHECK_REFUSED(choice({"workload.algorithm=tree", "workload.operation=all_gather"}, "1 KiB"), "needs all_reduce");
  CHECK_REFUSED(choice({"workload.protocol=ll128", "cluster.fabric.technology=efa"}, "1 KiB"), "InfiniBand, RoCE");
}

TEST_CASE("a bridge between two PCIe cards runs at NVLink's rate") {
  for (const char* gpu : {"a100-pcie-80gb", "h100-pcie"}) {
    const CollectiveResult result =
        run_collective(collective_with({"cluster.nodes=1", "cluster.node.gpus=2",
                                        fmt::format("cluster.node.gpu={}", gpu), "cluster.node.scale_up.kind=pairs"}));
    // The bridge carries 300 GB/s: over twice what PCIe 5 does.
    CHECK(result.peak_bus_rate.value > 2 * 64e9);
    CHECK(result.peak_bus_rate.value < 300e9);
  }
}

TEST_CASE("a ring uses every NIC fully, even where they do not divide among the GPUs") {
  const auto peak = [](int nics) {
    return run_collective(collective_with({"workload.operation=all_gather", "cluster.node.nic_rate=100 Gb/s",
                                           fmt::format("cluster.node.nics={}", nics)}))
        .peak_bus_rate;
  };
  for (const int nics : {2, 3, 5, 12}) CHECK(peak(nics) / peak(1) == near(nics, 0.01));
}

TEST_CASE("a dragonfly+ of one group is a fat tree, in time and in price") {
  const auto price = [](const char* topology) {
    const Scenario scenario =
        collective_with({"cluster.nodes=128", fmt::format("cluster.fabric.topology={}", topology)});
    return bill_of_materials(scenario.cluster, scenario.economics).network_usd();
  };
  CHECK(price("dragonfly+") == near(price("fat-tree")));
  CHECK(seconds_with({"cluster.nodes=128", "cluster.fabric.topology=dragonfly+"}) ==
        near(seconds_with({"cluster.nodes=128"})));
}

TEST_CASE("InfiniBand and RoCE differ only in routing, switches and framing") {
  CHECK(
      seconds_with({"cluster.nodes=64", "cluster.placement=scattered"}) ==
      seconds_with(
          {"cluster.nodes=64", "cluster.placement=scattered",
           R"(cluster.fabric={"technology": "roce", "routing": "adaptive", "switch_ports": 64, "switch_latency": "150 ns", "payload_share": 0.985})"}));
}

TEST_CASE("time is smooth in size, from nothing to beyond 32 bits") {
  for (const char* operation : {"all_reduce", "all_gather", "all_to_all", "broadcast", "send_recv"}) {
    INFO(std::string(operation));
    const std::vector<CollectivePoint> points =
        run_collective(
            collective_with({fmt::format("workload.operation={}", operation),
                             "workload.sizes=[0, 4, 65535, 65536, 2147483647, 2147483649, 4294967295, 4294967297]"}))
            .points;
    CHECK(points[0].time.value > 0);
    for (std::size_t index = 0; index < points.size(); index += 2) {
      CHECK(points[index + 1].time >= points[index].time);
      CHECK(points[index + 1].time < points[index].time * 1.05);
    }
  }
  // On 4,096 ranks, 512 KiB is 128 bytes each. A tree takes 18 network hops; a ring would take 8,190 steps.
  const double wide = seconds_with({"cluster.nodes=512", R"(workload.sizes=["512 KiB"])"});
  CHECK(wide > 18 * 2e-6);
  CHECK(wide < 1e-3);
}

TEST_CASE("3, 6, 24 and 72 ranks work with every algorithm that NCCL allows") {
  const auto works = [](int gpus, int per_node, const char* operation, const char* algorithm) {
    INFO(gpus, " ranks, ", std::string(algorithm));
    const CollectiveResult result = run_collective(collective_with(
        {"cluster.nodes=72", "cluster.fabric.in_network_reduction=true",
         fmt::format("workload.gpus={}", gpus * 8 / per_node), fmt::format("workload.ranks_per_node={}", per_node),
         fmt::format("workload.operation={}", operation), fmt::format("workload.algorithm={}", algorithm)}));
    CHECK(result.ranks == gpus);
    CHECK(algorithm_name(result.points[0].algorithm) == algorithm);
    // 1 GiB cannot beat NVLink, and no algorithm wastes nine tenths of a NIC.
    CHECK(result.points[0].time.value > 0.5 * 0x1p30 / 450e9);
    CHECK(result.points[0].time.value < 10 * 0x1p30 / 50e9);
  };
  for (const int ranks : {3, 6, 24, 72}) {
    for (const char* algorithm : {"ring", "tree", ranks < 8 ? "nvls" : "nvls_tree"}) {
      works(ranks, 8, "all_reduce", algorithm);
    }
    for (const char* algorithm : {"ring", "tree", "collnet"}) works(ranks, 1, "all_reduce", algorithm);
    for (const char* algorithm : {"ring", "pat", "collnet"}) works(ranks, 1, "all_gather", algorithm);
    works(ranks, 8, "all_to_all", "direct");
  }
}

TEST_CASE("bandwidth-bound time doubles with the size, and with half the link rate") {
  const auto time = [](const char* size, const char* rate) {
    return seconds_with({"cluster.nodes=8", fmt::format(R"(workload.sizes=["{}"])", size),
                         fmt::format("cluster.node.nic_rate={}", rate)});
  };
  CHECK(time("16 GiB", "400 Gb/s") / time("8 GiB", "400 Gb/s") == near(2, 0.03));
  // At 400 Gb/s NVLink, not the NICs, bounds this ring.
  CHECK(time("8 GiB", "100 Gb/s") / time("8 GiB", "200 Gb/s") == near(2, 0.03));
}

TEST_CASE("4 us more a hop adds at most 2 ms to a 512 MB ring on 256 GPUs") {
  for (const int gpus : {1, 8}) {
    const auto time = [gpus](const char* latency) {
      // One switch on every hop.
      return seconds_with({fmt::format("cluster.nodes={}", 256 / gpus), fmt::format("cluster.node.gpus={}", gpus),
                           "cluster.fabric.switch_ports=256", fmt::format("cluster.fabric.switch_latency={}", latency),
                           "workload.algorithm=ring", "workload.sizes=[512e6]"});
    };
    // 510 steps of 4 us.
    CHECK(time("5 us") - time("1 us") <= 2.04e-3);
    CHECK(time("5 us") >= time("1 us"));
  }
}

TEST_CASE("a group within a node is unchanged by the cluster, and a larger one uses the NICs") {
  CHECK(seconds_with({"cluster.nodes=1"}) == seconds_with({"cluster.nodes=1024", "workload.gpus=8"}));
  CHECK(seconds_with({"cluster.node.nic_rate=100 Gb/s"}) > 2 * seconds_with({}));
  const CollectiveResult alone = run_collective(collective_with({"workload.gpus=1"}));
  CHECK(alone.points[0].time.value < 1e-4);
  CHECK(alone.points[0].bus_rate.value == 0);
  CHECK(alone.warnings.size() == 1);
}

}  // namespace
}  // namespace rackcast::timed
