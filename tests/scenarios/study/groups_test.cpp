#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/parts.hpp"
#include "scenarios/study/result_json.hpp"
#include "scenarios/study/search/plans.hpp"
#include "tests/reading.hpp"
#include "tests/scenarios/scenario_helpers.hpp"

namespace rackcast::scenario_tests {
namespace {

using reading::near;
using GroupSets = std::vector<std::string>;

ScenarioFile grouped_file(const GroupSets& sets, const std::string& more = "") {
  return ScenarioFile::parse(R"({
"workload": {"model": "llama-3.1-8b", "sequence_length": 4096, "global_batch": 64, "tokens": 1e10,
             "plan": {"tensor": 2, "pipeline": 2, "zero": 1}},
"cluster": {"groups": {"old": {"nodes": 2, "node": "dgx-a100"}, "new": {"nodes": 2, "node": "dgx-h100"}}})" +
                                 more + "}",
                             file_name, {sets});
}

Scenario grouped(const GroupSets& sets = {}) { return grouped_file(sets).base(); }
Json grouped_json(const GroupSets& sets = {}) { return result_json(evaluate(grouped(sets))); }

void check_group_refusal(const GroupSets& sets, const std::vector<std::string>& parts) {
  INFO(sets.back());
  check_says(refusal_of([&] { evaluate(grouped(sets)); }), parts);
}

constexpr const char* all_reduce_job = R"(workload={"kind": "collective", "operation": "all_reduce", "sizes": "1 GB"})";
constexpr const char* plain_h100 = R"(cluster={"nodes": 4, "node": "dgx-h100"})";

}  // namespace

TEST_CASE("groups: two of one node are one cluster, in time and in price") {
  const Json one = grouped_json({plain_h100, "workload.plan=auto"});
  const Json two = grouped_json({"cluster.groups.old.node=dgx-h100", "workload.plan=auto"});
  CHECK(two["step_time_s"] == one["step_time_s"]);
  // Groups share no rack, so these fill theirs, at 4 nodes a rack.
  const Scenario halves =
      grouped({"cluster.groups.old.node=dgx-h100", "cluster.groups.old.nodes=8", "cluster.groups.new.nodes=8"});
  const Bill whole = bill_of_cluster(grouped({plain_h100, "cluster.nodes=16"}));
  CHECK(evaluate(halves).economics.reliability.failures_per_day() ==
        near(evaluate(grouped({plain_h100, "cluster.nodes=16"})).economics.reliability.failures_per_day()));
  CHECK(bill_of_cluster(halves).capital_usd() == near(whole.capital_usd()));
  CHECK(bill_of_cluster(halves).power().value == near(whole.power().value));
}

TEST_CASE("groups: a job in one group runs as on that kind alone") {
  const Json alone = grouped_json({R"(cluster={"nodes": 2, "node": "dgx-h100"})"});
  const Json placed = grouped_json({"workload.group=new"});
  CHECK(placed["step_time_s"].get<double>() == near(alone["step_time_s"]));
  CHECK(placed["cost"]["groups"][0]["gpus_used"] == 0);
  CHECK(placed["cost"]["groups"][1]["gpus_used"] == 16);
  // The NICs of the old nodes have half the rate.
  const auto time_in = [](const std::string& group) {
    return evaluate(grouped({all_reduce_job, "workload.algorithm=ring", "workload.ranks_per_node=1",
                             "workload.group=" + group}))
        .summary.time;
  };
  CHECK(time_in("old") / time_in("new") == near(2, 0.1));
}

TEST_CASE("groups: kept nodes cost only their running, and rented ones their rent") {
  const Json bought = grouped_json()["cost"];
  const Json kept = grouped_json({"cluster.groups.old.tenure=kept"})["cost"];
  CHECK(kept["groups"][0]["capital_usd"] == 0);
  CHECK(kept["capital_usd"].get<double>() == near(kept["groups"][1]["capital_usd"]));
  for (const char* line : {"space", "support", "staff", "power"}) {
    CHECK(kept["breakdown_usd_per_hour"][line].get<double>() == near(bought["breakdown_usd_per_hour"][line]));
  }
  // 95% of the capital, over 4 years of 7,008 hours.
  CHECK(kept["breakdown_usd_per_hour"]["depreciation"].get<double>() ==
        near(kept["capital_usd"].get<double>() * 0.95 / 4 / 7008));

  const Json rented = grouped_json({"cluster.groups.old.usd_per_gpu_hour=1.5"})["cost"];
  CHECK(rented["breakdown_usd_per_hour"]["rent"].get<double>() == near(16 * 1.5));
  CHECK(rented["breakdown_usd_per_hour"]["staff"].get<double>() == near(16 * 500.0 / 7008));
  CHECK(rented["usd_per_hour"].get<double>() == near(24 + rented["groups"][1]["usd_per_hour"].get<double>()));
  const Json turned = grouped_json({"cost.usd_per_gpu_hour=3", "cluster.groups.old.tenure=kept"})["cost"];
  CHECK(turned["breakdown_usd_per_hour"]["rent"].get<double>() == near(16 * 3));
  CHECK(turned["capital_usd"] == 0);
}

TEST_CASE("groups: a job that pays for its share pays its own group's price") {
  const Json cost = grouped_json({"workload.group=old", "cost.charge_idle_gpus=false"})["cost"];
  CHECK(cost["usd_per_hour"].get<double>() == near(cost["groups"][0]["usd_per_hour"]));
}

TEST_CASE("groups: each fails at its own rate, and stops only the jobs on it") {
  GroupSets sets{"cluster.groups.old.node_mtbf=10 d", "reliability.node_mtbf=100 d"};
  CHECK(grouped_json(sets)["reliability"]["failures_per_day"].get<double>() == near(2.0 / 10 + 2.0 / 100));
  sets.emplace_back("workload.group=new");
  CHECK(grouped_json(sets)["reliability"]["failures_per_day"].get<double>() == near(2.0 / 100));
}

TEST_CASE("groups: a job across kinds deals its layers, and its result reads back") {
  for (const char* plan : {"seed=1", "workload.plan=auto"}) {
    const Json first = grouped_json({plan, "cluster.groups.old.tenure=kept"});
    REQUIRE(first["spans"].size() == 2);
    for (const Json& span : first["spans"]) CHECK((span["layers"] < 16) == (span["group"] == "old"));
    const Json again = result_json(evaluate(read_scenario(first["scenario"])));
    CHECK(again["scenario"] == first["scenario"]);
    CHECK(again["step_time_s"] == first["step_time_s"]);
    CHECK(again["cost"] == first["cost"]);
  }
  CHECK(grouped_json({"workload.plan.stage_layers=[16, 16]"})["step_time_s"] > grouped_json()["step_time_s"]);
  CHECK(grouped_json({R"(workload.group=["new", "old"])"})["spans"][0]["group"] == "new");
}

TEST_CASE("groups: a search leaves idle the kind that lacks the precision") {
  const PlanRanking ranking = rank_plans(grouped({"workload.plan=auto", "workload.precision=fp8"}), 1);
  CHECK(ranking.results[0].scenario.job_groups == std::vector<std::string>{"new"});
  check_says(Json(ranking.results[0].warnings).dump(), {"old stays idle"});
}

TEST_CASE("groups: a neighbour holds nodes of its own group, and pays for them") {
  const std::string neighbour =
      R"(neighbours=[{"workload": {"kind": "collective", "operation": "all_reduce", "sizes": "1 GB", "group": "old"}}])";
  const Json result = grouped_json({neighbour});
  CHECK(result["neighbours"][0]["nodes"] == 2);
  CHECK(result["gpus"] == 16);
  CHECK(result["cost"]["usd_per_hour"].get<double>() == near(result["cost"]["groups"][1]["usd_per_hour"]));
  CHECK(scenario_json(read_scenario(result["scenario"])) == result["scenario"]);
  check_group_refusal({neighbour, "workload.group=old"}, {"workload.group", "the neighbours hold every node"});
}

TEST_CASE("groups: variants and settings add, resize and drop them") {
  const std::vector<Scenario> variants = grouped_file({}, R"(, "variants": {
      "none old": {"cluster": {"groups": {"old": null}}},
      "more": {"cluster": {"groups": {"new": {"gpus": 32}, "next": {"nodes": 1, "node": "dgx-b200"}}}},
      "plain": {"cluster": {"nodes": 3, "node": "dgx-h100"}}})")
                                             .variants();
  CHECK(variants[0].groups.size() == 1);
  CHECK(variants[1].groups[1].nodes == 4);
  CHECK(variants[1].groups[2].name == "next");
  CHECK(variants[2].groups.empty());
  CHECK(grouped({"cluster.groups.old.gpus=8"}).groups[0].nodes == 1);
  CHECK(grouped({"cluster.groups.old.nodes=0"}).groups.size() == 1);
}

TEST_CASE("groups: mistakes are refused with a remedy") {
  check_group_refusal({all_reduce_job}, {"workload.group", "cannot span kinds of node", "old or new"});
  check_group_refusal({"workload.group=nwe"}, {"workload.group", "no group has this name", "new"});
  check_group_refusal({plain_h100, "workload.group=new"}, {"the cluster has no groups"});
  check_group_refusal({"cluster.nodes=4"}, {"cluster.nodes", "cluster.groups.NAME.nodes"});
  check_group_refusal({"workload.plan.pipeline=1"}, {"workload.plan.pipeline", "use a multiple of 2"});
  check_group_refusal({"workload.plan.stage_layers=[16, 15]"}, {"stage_layers", "add up to 31"});
  check_group_refusal({R"(workload.plan.stage_groups=["old", "old"])"}, {"stage_groups", "need 32"});
  check_group_refusal({"workload.group=new", "workload.plan.stage_layers=[16, 16]"}, {"one kind of node"});
  check_group_refusal({R"(cluster.sites={"rate": "400 Gb/s"})"}, {"cluster.sites.latency", "distance_km"});
  check_group_refusal({R"(cluster.sites={"rate": "400 Gb/s", "latency": 0, "first_nodes": 4})"}, {"use 1 to 3"});
}

TEST_CASE("sites: two groups stand one in each, and only a job on both crosses") {
  GroupSets sets{R"(cluster.sites={"rate": "10 GB/s", "latency": "5 us"})", "cluster.fabric.payload_share=1"};
  const Json across = grouped_json(sets);
  // 64 sequences of 4,096 x 4,096 values in 2 bytes take 0.215 s each way, and NCCL's sends lose a little more.
  const double busy = across["site_link"]["mean_load"].get<double>() * across["step_time_s"].get<double>();
  CHECK(busy > 0.214);
  CHECK(busy < 0.25);
  sets.emplace_back("workload.group=new");
  CHECK_FALSE(grouped_json(sets).contains("site_link"));
}

TEST_CASE("sites: the link is bought and leased") {
  const GroupSets sets{
      plain_h100, R"(cluster.sites={"rate": "800 Gb/s", "distance_km": 100, "usd": 50000, "usd_per_month": 5840})"};
  const Scenario scenario = grouped(sets);
  CHECK(scenario.cluster.fabric.sites.value_or(Sites{}).latency.value == near(490e-6));
  CHECK(bill_of_cluster(scenario).usd(PartKind::site_link) == 50'000);
  const Json result = grouped_json(sets);
  // A month has 584 hours of use.
  CHECK(result["cost"]["breakdown_usd_per_hour"]["site_link"].get<double>() == near(10));
  CHECK(scenario_json(read_scenario(result["scenario"])) == result["scenario"]);
}

TEST_CASE("sites: the report tells the link's rate from its latency") {
  const auto link_of = [](const std::string& link) {
    return grouped_json({plain_h100, "workload.plan.pipeline=1", "cluster.sites=" + link})["site_link"];
  };
  CHECK(link_of(R"({"rate": "100 Gb/s", "latency": "5 us"})")["binds"] == "rate");
  CHECK(link_of(R"({"rate": "100 Tb/s", "latency": "20 ms"})")["binds"] == "latency");
  CHECK(link_of(R"({"rate": "100 Tb/s", "latency": "5 us"})")["binds"].is_null());
}

TEST_CASE("sites: the search sends whichever is less over a thin link") {
  const auto searched = [](const std::string& model, const std::string& batch) {
    return grouped_json({plain_h100, "workload.plan=auto", "workload.gpus=32", "workload.model=" + model,
                         "workload.sequence_length=1024", "workload.global_batch=" + batch,
                         R"(cluster.sites={"rate": "20 Gb/s", "distance_km": 10})"})["plan"];
  };
  // Llama's gradients are 16 GB or more, and 256 sequences' activations 2.1 GB.
  const Json large = searched("llama-3.1-8b", "256");
  CHECK(large["pipeline"] > 1);
  CHECK(large["rank_order"] == "data-first");
  // GPT-2's gradients are 0.5 GB at most, and 2,048 sequences' activations 3.2 GB.
  const Json small = searched("gpt2", "2048");
  CHECK((small["pipeline"] == 1 || small["rank_order"] == "pipeline-first"));
}

TEST_CASE("sites: bare flows share the link, each within its window") {
  const GroupSets sets{
      plain_h100, R"(cluster.sites={"rate": "10 GB/s", "latency": "1 ms"})",
      R"(cluster.fabric={"payload_share": 1, "switch_latency": 0, "cable_latency": 0})",
      R"(workload={"kind": "flows", "flows": [{"from": 0, "to": 16, "size": "1 GB"}, {"from": 1, "to": 17, "size": "1 GB"}]})"};
  CHECK(grouped_json(sets)["finish_s"].get<double>() == near(0.2 + 0.001, 1e-6));
  GroupSets windowed = sets;
  windowed.emplace_back("workload.window=1 MB");
  // 1,000 windows, each in a round trip of 2 ms.
  CHECK(grouped_json(windowed)["finish_s"].get<double>() == near(2 + 0.001, 1e-6));
}

}  // namespace rackcast::scenario_tests
