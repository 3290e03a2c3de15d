#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/result_json.hpp"
#include "tests/scenarios/scenario_helpers.hpp"

namespace rackcast::scenario_tests {
namespace {

// Sixteen nodes with one NIC each, scattered under leaves of four nodes and one uplink.
constexpr const char* crowded_text = R"({
  "workload": {"kind": "collective", "operation": "all_to_all", "sizes": ["256 MiB"]},
  "cluster": {"nodes": 16, "node": {"gpu": "h100-sxm", "gpus": 8, "nics": 1}, "placement": "scattered",
              "fabric": {"nics_per_leaf": 4, "oversubscription": 4}},
  "neighbours": [{"workload": {"kind": "collective", "operation": "all_to_all", "sizes": ["256 MiB"]}}]})";

constexpr const char* experts_job = R"({"model": "mixtral-8x7b", "sequence_length": 4096, "global_batch": 64,
  "plan": {"tensor": 4, "expert": 8, "expert_tensor": 4, "pipeline": 2, "zero": 1}})";
constexpr const char* wide_replicas = R"({"kind": "serving", "model": "llama-3.1-70b", "input_tokens": 2000,
  "output_tokens": 20, "plan": {"tensor": 32, "replicas": 2}, "load": {"kind": "closed-loop", "concurrency": 16}})";
constexpr const char* separate_prefill = R"({"kind": "serving", "model": "llama-3.1-8b", "input_tokens": 8000,
  "output_tokens": 4, "plan": {"tensor": 8, "replicas": 8, "prefill_replicas": 4},
  "load": {"kind": "closed-loop", "concurrency": 16}})";

Scenario crowded(const std::vector<std::string>& sets = {}) {
  return ScenarioFile::parse(crowded_text, file_name, {sets}).base();
}

Scenario crowded_with(const std::string& job, const std::string& neighbour = "") {
  Json document = Json::parse(crowded_text);
  document["workload"] = Json::parse(job);
  if (!neighbour.empty()) document["neighbours"][0]["workload"] = Json::parse(neighbour);
  return read_scenario(document);
}

double slowdown_of(const Result& result) { return result.summary.time / result.sharing.value().alone; }

TEST_CASE("jobs that state no GPUs share the nodes equally, and the job takes what is left") {
  const auto gpus = [](const Workload& workload) { return std::get<CollectiveJob>(workload).gpus; };
  CHECK(gpus(crowded().neighbours.at(0).workload) == 64);
  CHECK(gpus(crowded().workload) == 64);
  // 20 GPUs hold three nodes, which leaves 13.
  CHECK(gpus(crowded({R"(neighbours=[{"workload": {"kind": "collective", "gpus": 20}}])"}).workload) == 104);
}

TEST_CASE("neighbours that cannot be are refused by their key") {
  const auto refusal = [](const std::vector<std::string>& sets) {
    return refusal_of([&] { evaluate(crowded(sets)); });
  };
  check_says(refusal({"workload.gpus=72"}), {"workload.gpus", "takes 9 nodes", "leave 8", "at most 64"});
  check_says(refusal({R"(neighbours=[{"workload": {"kind": "collective", "gpus": 128}}])"}),
             {"neighbours", "leaves none for the job"});
  check_says(refusal({R"(neighbours=[{"workload": {"kind": "pipeline"}}])"}),
             {"neighbours.0.workload.kind", "nor be one"});
  check_says(refusal({"workload.kind=pipeline"}), {"workload.kind", "can neither feel neighbours"});
  check_says(refusal({"neighbours=[{}]"}), {"neighbours.0.workload"});
  check_says(refusal({R"(neighbours=[{"workload": {"model": "gpt2", "sequence_length": 1024, "global_batch": 64,
                                                   "plan": {"tensor": 5}}}])"}),
             {"neighbours.0.workload.plan"});
}

TEST_CASE("a result among neighbours reads back, and says what they cost") {
  const Result result = evaluate(crowded_with(experts_job));
  const Json document = result_json(result);
  CHECK(result_json(evaluate(read_scenario(document["scenario"]))) == document);
  CHECK(document["sharing"]["tier"] == "leaf-spine");
  CHECK(document["sharing"]["time_s"] == document["step_time_s"]);
  CHECK(document["neighbours"][0]["gpus"] == 64);
  CHECK(document["idle_gpus"] == 0);

  Scenario alone = result.scenario;
  alone.neighbours.clear();
  CHECK(document["sharing"]["time_alone_s"] == evaluate(alone).summary.time.value);
}

TEST_CASE("a job pays for the nodes that its neighbours leave, or for its own") {
  const auto hourly = [](const std::vector<std::string>& sets) {
    return evaluate(crowded(sets)).economics.cost.usd_per_hour;
  };
  const std::string rent = R"(cost={"kind": "rented", "usd_per_gpu_hour": 2})";
  CHECK(hourly({rent, "workload.gpus=16"}) == doctest::Approx(2 * 64));
  CHECK(hourly({rent, "workload.gpus=16", "cost.charge_idle_gpus=false"}) == doctest::Approx(2 * 16));
}

TEST_CASE("side by side under leaves of their own, jobs cost each other nothing") {
  const Result result = evaluate(crowded({"cluster.placement=packed"}));
  CHECK_FALSE(result.sharing.value().contested);
  CHECK(result.summary.time ==
        evaluate(crowded({"cluster.placement=packed", "neighbours=[]", "workload.gpus=64"})).summary.time);
}

TEST_CASE("every kind that crosses the fabric feels a neighbour, and is felt as one") {
  for (const char* workload : {experts_job, wide_replicas, separate_prefill}) {
    INFO(std::string(workload));
    CHECK(slowdown_of(evaluate(crowded_with(workload))) > 1.02);
    CHECK(slowdown_of(evaluate(crowded_with(R"({"kind": "collective", "operation": "all_gather", "sizes": "1 GiB"})",
                                            workload))) > 1.02);
  }
}

TEST_CASE("the layers of whole passes and of skipped micro-batches meet the neighbours too") {
  Scenario scenario = crowded_with(experts_job);
  std::get<TrainingWorkload>(scenario.workload).job.global_batch = 512;
  const double reference = slowdown_of(evaluate(scenario, {.every_rank = true}));
  CHECK(reference > 1.2);
  CHECK(slowdown_of(evaluate(scenario)) == doctest::Approx(reference).epsilon(0.03).scale(0));
}

TEST_CASE("a search ranks plans among the neighbours") {
  const Scenario scenario = crowded_with(R"({"model": "llama-3.1-8b", "sequence_length": 4096, "global_batch": 64,
    "gpus": 64, "plan": {"tensor": "auto", "pipeline": "auto", "zero": 1}})");
  const PlanRanking ranking = rank_plans(scenario, 4);
  REQUIRE(ranking.results.size() == 4);
  CHECK(evaluate(scenario).summary.time == ranking.results[0].summary.time);
  for (const Result& result : ranking.results) {
    CHECK(result.summary.time >= ranking.results[0].summary.time);
    CHECK(result.summary.time == evaluate(result.scenario).summary.time);
    CHECK(slowdown_of(result) > 1);
  }
}

TEST_CASE("neighbours' load does not halve with the uplinks") {
  const std::vector<Result> results =
      compare(
          ScenarioFile::load("tests/fixtures/scenarios/tenants.json", {{"cluster.fabric.switch_ports=64"}}).variants())
          .results;
  const auto time = [&](std::size_t index) { return results.at(index).summary.time; };
  // Four jobs fill no more than their NICs, which non-blocking InfiniBand carries. Alone at 2:1, one job has half of
  // the uplinks for a quarter of the NICs.
  CHECK(time(1) / time(0) == doctest::Approx(1).epsilon(0.01));
  // On half the uplinks, the three quarters of the traffic that leave a leaf take 0.75 x 2 times as long, or more under
  // the fullest leaf; and on switches of the same size hashing only adds to that.
  CHECK(time(2) / time(1) > 1.45);
  CHECK(time(4) > time(2));
  CHECK(time(3) >= time(1));
}

TEST_CASE("RoCE among neighbours beats InfiniBand only by its larger switches") {
  const auto times = [](const std::vector<std::string>& sets) {
    const auto variants = ScenarioFile::load("tests/fixtures/scenarios/tenants.json", {sets}).variants();
    return std::pair(evaluate(variants.at(2)).summary.time, evaluate(variants.at(4)).summary.time);
  };
  // The catalog's Ethernet switch has 128 ports, and InfiniBand's 64. A leaf of 64 ports holds an eighth of the 256
  // nodes on its rail, so 7/8 of the traffic leaves it; from one of 128 ports, 3/4 does.
  const auto [usual_infiniband, usual_roce] = times({});
  const auto [large_infiniband, large_roce] = times({"cluster.fabric.switch_ports=128"});
  CHECK(large_roce == usual_roce);
  CHECK(usual_infiniband / large_infiniband == doctest::Approx(7.0 / 6).epsilon(0.02));
  CHECK(large_infiniband < large_roce);
}

TEST_CASE("a neighbour's incast pauses a job that shares only its uplink, and is named") {
  // Leaves of four nodes, joined at their full rate. The job's node 4 shares a leaf with the neighbour's nodes 5 to 7,
  // which all send to its node 8. At fair rates the four flows fill half of the uplinks. But those are paused until
  // each of the three has a third of a NIC's rate, and the job's flow waits with them.
  const Scenario scenario = read_scenario(Json::parse(R"({
    "workload": {"kind": "flows", "flows": [{"from": 4, "to": 0, "size": "64 MB"}]},
    "cluster": {"nodes": 12, "node": {"gpu": "h100-sxm", "gpus": 1}, "fabric": {"nics_per_leaf": 4}},
    "neighbours": [{"name": "backup", "workload": {"kind": "flows", "flows": [
      {"from": 0, "to": 3, "size": "256 MB"}, {"from": 1, "to": 3, "size": "256 MB"},
      {"from": 2, "to": 3, "size": "256 MB"}, {"from": 5, "to": 6, "size": "1 MB"}]}}]})"));
  const Result on_rates = evaluate(scenario, {.network = NetworkChoice::rates});
  CHECK(slowdown_of(on_rates) == doctest::Approx(1).epsilon(1e-3));
  check_says(Json(on_rates.warnings).dump(), {"backup: Flows overfill", "--network queues"});
  const Result on_queues = evaluate(scenario);
  CHECK(slowdown_of(on_queues) == doctest::Approx(3).epsilon(0.15).scale(0));
  CHECK(result_json(on_queues)["pauses"]["set_off_by"][0]["traffic"] == "backup");
}

TEST_CASE("a step runs on queues, among neighbours or alone") {
  const char* job =
      R"({"model": "gpt2", "sequence_length": 1024, "global_batch": 64, "gpus": 64, "plan": {"zero": 1}})";
  Scenario scenario = crowded_with(job, job);
  for (const bool alone : {false, true}) {
    if (alone) scenario.neighbours.clear();
    const Result on_queues = evaluate(scenario, {.network = NetworkChoice::queues});
    CHECK(on_queues.pauses.has_value());
    // NCCL's window keeps the queues short, so the two models agree.
    CHECK(on_queues.summary.time / evaluate(scenario).summary.time == doctest::Approx(1).epsilon(0.1).scale(0));
  }
}

TEST_CASE("the premium at which two networks break even") {
  // With nothing to pay but the hardware, work costs capital / speed. A is 10% faster, so it breaks even with B's
  // $900 + $100 at $1,100 in all, or $200 for its network: a premium of $100, where $150 is asked.
  EconomicsResult a;
  a.cost.settings.ownership = {.usd_per_kwh = 0, .space_usd_per_kw_month = 0, .staff_usd_per_gpu_year = 0};
  a.cost.basis = {.server_usd = 900, .network_usd = 250, .gpus = 8};
  a.cost.charged_share = 0.25;
  EconomicsResult b = a;
  b.cost.basis.network_usd = 100;
  const std::vector<Candidate> candidates{{"B", &b, 1}, {"A", &a, 1.1}, {"A elsewhere", &a, 2, true, "other"}};
  const std::vector<NetworkPremium> premiums = decide(candidates).premiums;
  REQUIRE(premiums.size() == 1);
  CHECK(premiums[0].candidate == 1);
  CHECK(premiums[0].against == 0);
  CHECK(premiums[0].premium_usd() == doctest::Approx(150));
  CHECK(premiums[0].break_even_premium_usd() == doctest::Approx(100));
}

}  // namespace
}  // namespace rackcast::scenario_tests
