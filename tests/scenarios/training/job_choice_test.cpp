// What a search chooses beside the plan: the GPUs, the batch and the switches.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/result_json.hpp"
#include "scenarios/study/search/plans.hpp"
#include "sim/random.hpp"
#include "tests/scenarios/scenario_helpers.hpp"
#include "tests/scenarios/training/trained.hpp"

namespace rackcast::training_tests {
namespace {

Json answer_for(const std::string& workload, const std::string& cluster) {
  return result_json(evaluate(training_scenario(workload, cluster)));
}

void check_reruns(const Json& answer) {
  const Json again = result_json(evaluate(read_scenario(answer["scenario"])));
  for (const char* key : {"step_time_s", "gpus", "global_batch", "software", "plan", "scenario"}) {
    CHECK(again[key] == answer[key]);
  }
}

TEST_CASE("GPUs that divide badly stay idle, unless the job states its GPUs") {
  // 11 nodes: 88 GPUs run a batch of 64 only as 11 stages, of which 16 layers leave most with one and some with two.
  const std::string job = R"("global_batch": 64)";
  const Json free = answer_for(job, R"("nodes": 11)");
  CHECK(free["gpus"] == 64);
  CHECK(free["idle_gpus"] == 24);
  CHECK(free["warnings"].dump().find("24 of the 88 GPUs idle") != std::string::npos);
  CHECK(free["step_time_s"] == answer_for(job + R"(, "gpus": 64)", R"("nodes": 11)")["step_time_s"]);
  check_reruns(free);

  const Json all = answer_for(job + R"(, "gpus": 88)", R"("nodes": 11)");
  CHECK(all["plan"]["pipeline"] == 11);
  CHECK(all["step_time_s"] > free["step_time_s"]);
  CHECK(answer_for(job + R"(, "gpus": 72, "allow_idle_gpus": true)", R"("nodes": 11)")["gpus"] == 64);
}

TEST_CASE("idle GPUs are paid for, unless charge_idle_gpus is off") {
  Scenario scenario = training_scenario(R"("global_batch": 64)", R"("nodes": 11)");
  const double whole = *evaluate(scenario).economics.cost.usd_per_million;
  scenario.economics.cost.charge_idle_gpus = false;
  // The idle ones draw less power, so the share is a little above 64 / 88.
  CHECK(*evaluate(scenario).economics.cost.usd_per_million / whole ==
        doctest::Approx(64.0 / 88).epsilon(0.05).scale(0));
}

TEST_CASE("more nodes are never slower") {
  for (int number = 0; number < 6; ++number) {
    Random random(mix(0x1d1e, number));
    const int layers = 6 + static_cast<int>(random.below(12));
    const int batch = 8 * (2 + static_cast<int>(random.below(10)));
    const std::string job =
        fmt::format(R"("model": {{"layers": {}{}}}, "global_batch": {}, "software": "{}")", layers,
                    number % 3 == 0 ? R"(, "experts": {"count": 4, "active": 2, "ffn_hidden": 4096})" : "", batch,
                    number % 2 == 0 ? "megatron-core" : "pytorch");
    Seconds before{1e9};
    for (int nodes = 1; nodes <= 7; ++nodes) {
      INFO(job, " on ", nodes, " nodes");
      const Seconds time = search(training_scenario(job, fmt::format(R"("nodes": {})", nodes))).best.front().step_time;
      CHECK(time <= before);
      before = time;
    }
  }
}

TEST_CASE("within a range of batches, the search is at least as quick for the same tokens as at any one of them") {
  const Json ranged = answer_for(R"("global_batch": {"from": 60, "to": 90})", R"("nodes": 11)");
  CHECK(ranged["global_batch"] == 88);
  CHECK(ranged["idle_gpus"] == 0);
  check_reruns(ranged);
  for (const int batch : {60, 64, 72, 80, 88, 90}) {
    CHECK(ranged["tokens_per_s"] >=
          answer_for(fmt::format(R"("global_batch": {})", batch), R"("nodes": 11)")["tokens_per_s"]);
  }
}

TEST_CASE("a stated plan takes the range's largest batch that its trainer starts") {
  const auto chosen = [](const char* plan) {
    return answer_for(fmt::format(R"("global_batch": {{"from": 10, "to": 31}}, "plan": {})", plan), R"("nodes": 1)");
  };
  // 2 replicas; interleaved, each needs a multiple of 4 micro-batches.
  CHECK(chosen(R"({"pipeline": 4})")["global_batch"] == 30);
  const Json interleaved = chosen(R"({"pipeline": 4, "virtual_stages": 2})");
  CHECK(interleaved["global_batch"] == 24);
  CHECK(interleaved["gpus"] == 8);
  check_reruns(interleaved);
  scenario_tests::check_says(scenario_tests::refusal_of([&] { chosen(R"({"micro_batch": 4})"); }),
                             {"workload.global_batch", "micro-batches of 4 on 8 replicas", "widen it to 32"});
  scenario_tests::check_says(
      scenario_tests::refusal_of([] { training_scenario(R"("global_batch": {"from": 9, "to": 8})", R"("nodes": 1)"); }),
      {"workload.global_batch.to", "at least 9"});
}

TEST_CASE("a scenario that leaves the GPUs and the batch open reads back so") {
  const Scenario asked = training_scenario(R"("global_batch": {"from": 60, "to": 90})", R"("nodes": 11)");
  const Scenario read = read_scenario(scenario_json(asked));
  const auto& workload = std::get<TrainingWorkload>(read.workload);
  CHECK(workload.range.idle_gpus);
  CHECK(workload.range.least_batch == 60);
  CHECK(workload.job.global_batch == 90);
}

TEST_CASE("a searched plan takes the best switches that the trainer has on that GPU, and keeps those stated") {
  const auto switches = [](const std::string& software, const char* gpu) {
    const Json answer = answer_for(
        R"("model": {"layers": 8, "experts": {"count": 32, "active": 8, "ffn_hidden": 1024}}, "global_batch": 32,
                                      "precision": "fp8", "plan": {"expert": 16, "micro_batch": "auto"}, "software": )" +
            software,
        fmt::format(R"("nodes": 2, "node": {{"gpu": "{}"}})", gpu));
    check_reruns(answer);
    CHECK(answer["launchable"] == true);
    return answer["software"];
  };
  // Eight experts a token on two nodes: the libraries send one copy across the network, and the all-to-all four.
  const Json hopper = switches(R"("megatron-core")", "h100-sxm");
  CHECK(hopper["dispatcher"] != "alltoall");
  CHECK(hopper["cuda_graphs"] == "layers");
  CHECK(hopper["fp8_weights"] == true);
  CHECK(switches(R"("megatron-core")", "b200")["cuda_graphs"] == "step");
  const Json amd = switches(R"("megatron-core")", "mi300x");
  CHECK(amd["dispatcher"] == "deepep");
  CHECK(amd["cuda_graphs"] == "none");
  CHECK(amd["fp8_attention"] == false);
  const Json stated = switches(
      R"({"dispatcher": "alltoall", "cuda_graphs": "none", "fp8_weights": false, "optimizer": "muon"})", "b200");
  CHECK(stated["dispatcher"] == "alltoall");
  CHECK(stated["cuda_graphs"] == "none");
  CHECK(stated["fp8_weights"] == false);
  CHECK(stated["optimizer"] == "muon");
}

TEST_CASE("plan ranks the job that run chooses, and prints its flags") {
  const Scenario scenario = training_scenario(R"("global_batch": {"from": 60, "to": 90})", R"("nodes": 11)");
  const PlanRanking ranking = rank_plans(scenario, 3);
  CHECK(ranking.results.front().summary.time.value == evaluate(scenario).summary.time.value);
  CHECK(std::ranges::count(ranking.megatron.flags, "--global-batch-size 88") == 1);
  CHECK(std::ranges::count(ranking.megatron.flags, "--cuda-graph-impl full_iteration") == 1);
}

}  // namespace
}  // namespace rackcast::training_tests
