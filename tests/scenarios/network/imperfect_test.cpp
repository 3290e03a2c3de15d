#include <algorithm>
#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

#include "models/reliability/degradation.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/parts.hpp"
#include "sim/random.hpp"
#include "tests/scenarios/network/timed.hpp"

namespace rackcast::timed {
namespace {

Scenario small_training(const std::vector<std::string>& sets) {
  return ScenarioFile::parse(R"({"cluster": {"nodes": 1, "node": {"gpu": "h200-nvl"}},
      "workload": {"kind": "training", "sequence_length": 2048, "global_batch": 32, "tokens": "1T",
        "model": {"layers": 8, "hidden": 4096, "heads": 32, "ffn_hidden": 16384, "vocab": 32768},
        "plan": {"tensor": 4, "pipeline": 1, "micro_batch": 1}}})",
                             "test.json", {sets})
      .base();
}

TEST_CASE("Spectrum-X and Ultra Ethernet get no bonus over RoCE that is routed alike") {
  const double roce =
      seconds_with({"cluster.nodes=64", "cluster.fabric.technology=roce", "cluster.fabric.routing=adaptive"});
  for (const std::string name : {"spectrum-x", "ultra-ethernet"}) {
    const std::vector<std::string> sets{"cluster.nodes=64", "cluster.fabric.technology=" + name};
    CHECK(seconds_with(sets) == roce);
    CHECK(collective_with(sets).cluster.fabric.flow_control == FlowControl::per_flow);
  }
}

TEST_CASE("each Ethernet is bought with its own switches and NICs") {
  // 512 NICs take 8 leaves and 4 spines of 128 ports.
  const auto check = [](const std::string& name, double switch_usd, double nic_usd) {
    const Scenario scenario = collective_with({"cluster.nodes=64", "cluster.fabric.technology=" + name});
    const Bill bill = bill_of_materials(scenario.cluster, scenario.economics);
    CHECK(bill.usd(PartKind::network_switch) == 12 * switch_usd);
    CHECK(bill.usd(PartKind::nic) == 512 * nic_usd);
  };
  check("roce", 35'000, 1'499);
  check("spectrum-x", 70'000, 2'250);
  check("ultra-ethernet", 35'000, 1'800);
}

TEST_CASE("EFA runs LL128 on P5en's NICs of 200 Gb/s") {
  const auto run = [](const std::string& rate) {
    return seconds_with({"cluster.fabric.technology=efa", "workload.protocol=ll128", "cluster.node.nic_rate=" + rate});
  };
  CHECK(reading::refusal([&] { run("200 Gb/s"); }).empty());
  CHECK_REFUSED(run("100 Gb/s"), "EFA of 200 Gb/s");
}

TEST_CASE("a cliff in NCCL's choice is named with the setting that avoids it, and that setting's time") {
  std::vector<std::string> sets{
      "cluster.nodes=32", "cluster.node.gpu=mi300x", "cluster.placement=scattered",
      R"(workload.sizes={"from": "64 MiB", "to": "4 GiB"})",
      R"(cluster.fabric={"technology": "roce", "switch_ports": 16, "rail_optimized": false, "routing": "static"})"};
  const CollectiveResult chosen = run_collective(collective_with(sets));
  sets.emplace_back("workload.algorithm=tree");
  const CollectiveResult forced = run_collective(collective_with(sets));
  std::size_t worst = 0;
  const auto ratio = [&](std::size_t index) { return chosen.points[index].time / forced.points[index].time; };
  for (std::size_t index = 0; index < chosen.points.size(); ++index)
    worst = ratio(index) > ratio(worst) ? index : worst;
  REQUIRE(chosen.warnings.size() == 1);
  CHECK_MENTIONS(chosen.warnings[0],
                 fmt::format("NCCL_ALGO=Tree would give {:.1f} us", forced.points[worst].time / microseconds(1)));
  CHECK(forced.warnings.empty());
  CHECK(run_collective(collective_with({"cluster.nodes=32", sets[3]})).warnings.empty());
}

TEST_CASE("the estimate of a degraded fabric agrees with a simulation of one dead cable") {
  // Four leaves of 4 uplinks: with one dead, an all-to-all's bytes take 4/3 as long.
  std::vector<std::string> sets{"cluster.nodes=64", "cluster.node.gpus=1", "workload.operation=all_to_all",
                                R"(cluster.fabric={"switch_ports": 32, "oversubscription": 4})"};
  const Scenario healthy = collective_with(sets);
  const CollectiveResult result = run_collective(healthy);
  const Degradation estimate =
      estimate_degradation(healthy.cluster, 64, take_inventory(healthy.cluster), result.tiers, 1);
  sets.emplace_back("cluster.fabric.failed_links.count=1");
  const double simulated = seconds_with(sets) / result.points[0].time.value - 1;
  CHECK(simulated == reading::near(1 / 3.0, 0.05));
  CHECK(estimate.slowdown / estimate.links_down == reading::near(simulated, 0.05));
}

TEST_CASE("a run's length and cost include the time that cables are down") {
  const auto run = [](const std::string& repair) {
    return evaluate(small_training({"cluster.nodes=8", "cluster.node.gpu=h100-sxm",
                                    R"(cluster.fabric={"switch_ports": 16, "rail_optimized": false,
                                        "oversubscription": 4, "link_mtbf": "10 days"})",
                                    "cluster.fabric.link_repair_time=" + repair}))
        .economics;
  };
  const EconomicsResult never_down = run("0 h");
  const EconomicsResult degraded = run("24 h");
  const double longer = 1 + degraded.reliability.degradation.slowdown;
  // 8 leaves of 2 uplinks, each down for 1 day in 11.
  CHECK(degraded.reliability.degradation.links_down == reading::near(16 / 11.0));
  CHECK(longer > 1.01);
  CHECK(*degraded.run_time / *never_down.run_time == reading::near(longer));
  CHECK(*degraded.cost.run_usd / *never_down.cost.run_usd == reading::near(longer));
}

TEST_CASE("training over a node's two NVLink fours folds as every rank runs, and pays for crossing PCIe") {
  CHECK(small_training({}).cluster.node.scale_up.domain == 4);
  for (const char* plan : {"workload.plan.tensor=4", "workload.plan.tensor=8", "workload.plan.pipeline=2"}) {
    for (const char* nodes : {"cluster.nodes=1", "cluster.nodes=2"}) {
      CAPTURE(std::string(plan) + " " + nodes);
      const Scenario scenario = small_training({plan, nodes});
      CHECK(evaluate(scenario).summary.time / evaluate(scenario, {.every_rank = true}).summary.time ==
            reading::near(1, 0.03));
    }
  }
  const auto step = [](const char* domain) {
    return evaluate(small_training({"workload.plan.tensor=8", domain})).summary.time;
  };
  CHECK(step("cluster.node.scale_up.domain=4") / step("cluster.node.scale_up.domain=8") > 1.2);
}

TEST_CASE("a slower NVLink is never faster") {
  int slower = 0;
  for (std::uint64_t seed = 1; seed <= 120; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const auto pick = [&](const char* key, const std::vector<const char*>& values) {
      return fmt::format("{}={}", key, values[random.below(static_cast<int>(values.size()))]);
    };
    std::vector<std::string> sets{
        pick("cluster.node.gpu", {"h100-sxm", "a100-sxm-80gb", "b200", "mi300x", "h100-nvl", "h200-nvl"}),
        pick("cluster.node.gpus", {"4", "8"}), pick("cluster.nodes", {"1", "2", "4"}),
        pick("cluster.node.nics", {"1", "4", "8"})};
    const bool trains = seed % 3 == 0;
    if (trains) {
      sets.insert(sets.end(), {pick("workload.plan.tensor", {"1", "2"}), pick("workload.plan.pipeline", {"1", "2"})});
    } else {
      sets.insert(sets.end(),
                  {pick("workload.operation", {"all_reduce", "all_gather", "all_to_all", "broadcast", "permutation"}),
                   pick("workload.sizes", {"[65536]", "[4194304]", "[67108864]", "[4294967296]"})});
    }
    Scenario scenario = trains ? small_training(sets) : collective_with(sets);
    Seconds before;
    for (int halving = 0; halving < 5; ++halving) {
      const Seconds time = trains ? evaluate(scenario).summary.time : run_collective(scenario).points[0].time;
      CHECK(time.value >= before.value * (1 - 1e-6));
      if (halving == 4 && time > before * 1.1) ++slower;
      before = time;
      scenario.cluster.node.scale_up.rate *= 0.5;
    }
  }
  CHECK(slower > 20);
}

TEST_CASE("on a quiet fabric, tuned RoCE is within 2% of InfiniBand for the jobs that were measured on both") {
  constexpr auto runs = std::to_array<std::string_view>(
      {"mlperf-5.1-8b-verda-b200-64", "mlperf-5.1-8b-oracle-b200-64", "mlperf-6.1-dsv3-oracle-gb300-256",
       "mlperf-6.1-dsv3-theia-gb300-256", "mlperf-4.1-lora-eos-1024", "mlperf-4.1-lora-oracle-h100-512"});
  std::size_t found = 0;
  std::ifstream file("calibrate/measurements/training-recent.jsonl");
  for (std::string line; std::getline(file, line);) {
    Json record = Json::parse(line);
    const auto id = record["id"].get<std::string>();
    if (std::ranges::find(runs, id) == runs.end()) continue;
    CAPTURE(id);
    ++found;
    const auto step_on = [&](const char* fabric) {
      record["scenario"]["cluster"]["fabric"] = fabric;
      return evaluate(read_scenario(record["scenario"])).summary.time;
    };
    CHECK(step_on("roce-tuned") / step_on("infiniband") == reading::near(1, 0.02));
  }
  CHECK(found == runs.size());
}

}  // namespace
}  // namespace rackcast::timed
