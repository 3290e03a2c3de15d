// Each cluster at its best: scenarios that were once answered wrongly, and seeded ones of their kinds.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/compare.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/search/plans.hpp"
#include "sim/random.hpp"
#include "tests/scenarios/scenario_helpers.hpp"
#include "tests/scenarios/training/trained.hpp"

namespace rackcast::training_tests {
namespace {

Scenario scenario_in(const std::string& text) { return read_scenario(Json::parse(text)); }
std::string all_warnings(const Result& result) { return fmt::format("{}", fmt::join(result.warnings, "\n")); }
const std::optional<NearbyBatch>& nearby_of(const Result& result) {
  return std::get<TrainingOutcome>(result.outcome).nearby;
}

template <class T>
T drawn_from(Random& random, std::initializer_list<T> values) {
  return std::data(values)[random.below(values.size())];
}

// Few or slow NICs, hashed routing and scattered nodes are where a search's shortcuts are weakest.
std::string awkward_cluster(Random& random, int nodes) {
  const int nics = drawn_from(random, {1, 1, 4});
  const int rate = drawn_from(random, {100, 400});
  const char* placement = drawn_from(random, {"packed", "scattered"});
  const char* technology = drawn_from(random, {"infiniband", "roce"});
  return fmt::format(R"("nodes": {}, "node": {{"nics": {}, "nic_rate": "{} Gb/s"}}, "placement": "{}",
                        "fabric": {{"technology": "{}", "oversubscription": {}}})",
                     nodes, nics, rate, placement, technology, drawn_from(random, {1, 4}));
}

void check_one_winner(const Scenario& scenario) {
  const Result run = evaluate(scenario);
  const Result planned = rank_plans(scenario, 5).results.front();
  CHECK(planned.summary.plan == run.summary.plan);
  CHECK(planned.summary.time == run.summary.time);
}

void check_winner_unfolded(const Scenario& scenario) {
  const Result folded = evaluate(scenario);
  const double ratio = evaluate(folded.scenario, {.every_rank = true}).summary.time / folded.summary.time;
  CHECK(std::abs(ratio - 1) <= 0.03);
}

TEST_CASE("five NVL72 racks are no slower than 320 of their GPUs, and are told of a batch of 4,320") {
  const auto racks = [](const char* keys) {
    return scenario_in(fmt::format(
        R"({{"workload": {{"model": "qwen3-235b-a22b", "sequence_length": 4096, "global_batch": 4096, "precision": "fp8"{}}},
             "cluster": {{"nodes": 90, "node": "gb200-nvl72"}}}})",
        keys));
  };
  const Result all = evaluate(racks(""), {.nearby_batches = true});
  CHECK(all.summary.time <= evaluate(racks(R"(, "gpus": 320)")).summary.time);
  // 12 x 360.
  scenario_tests::check_says(all_warnings(all), {"global_batch of 4,320"});
}

TEST_CASE("a nearby batch runs as promised, and where none is named none is notably quicker") {
  int named = 0;
  for (int number = 0; number < 6; ++number) {
    Random random(mix(0xba7c, number));
    const int nodes = drawn_from(random, {3, 5, 7, 9, 11});
    const int batch = drawn_from(random, {32, 64, 128});
    INFO(nodes, " nodes, batch ", batch);
    const auto at = [&](const std::string& value) {
      return evaluate(training_scenario(R"("model": {"layers": 8}, "global_batch": )" + value,
                                        fmt::format(R"("nodes": {})", nodes)),
                      {.nearby_batches = true});
    };
    const Result own = at(std::to_string(batch));
    const auto gain = [&](const Result& other) {
      return other.summary.output.per_second / own.summary.output.per_second;
    };
    if (const auto& nearby = nearby_of(own)) {
      ++named;
      CHECK(std::abs(nearby->batch - batch) * 10 <= batch);
      CHECK(gain(at(std::to_string(nearby->batch))) == doctest::Approx(nearby->speed));
    } else {
      CHECK(gain(at(fmt::format(R"({{"from": {}, "to": {}}})", batch - batch / 10, batch + batch / 10))) < 1.02);
    }
  }
  CHECK(named >= 2);
}

TEST_CASE("a comparison says where a nearby batch would change its winner") {
  // 1,024 sequences divide among 64 of the 72 GPUs, whose lower cap then loses. At 1,080, the ninth node adds an
  // eighth.
  const auto verdict_at = [](int batch, bool in_a_mix = false) {
    const std::string job =
        fmt::format(R"("model": {{"layers": 4}}, "sequence_length": 1536, "global_batch": {})", batch);
    std::vector variants{
        training_scenario(job, R"("nodes": 8)"),
        training_scenario(job, R"("nodes": 9, "node": {"gpu": {"base": "h100-sxm", "power": "650 W"}})")};
    for (Scenario& variant : variants) {
      if (!in_a_mix) break;
      Json document = scenario_json(variant);
      Json own = document["workload"];
      document["workload"] = {{"kind", "mix"}, {"jobs", {{"pretrain", {{"share", 1}, {"workload", own}}}}}};
      variant = read_scenario(document);
    }
    variants[0].name = "eight";
    variants[1].name = "nine";
    return compare(variants, {.nearby_batches = true}).verdict;
  };
  const Verdict awkward = verdict_at(1024);
  CHECK(awkward.fastest == 0);
  scenario_tests::check_says(awkward.reason(), {"nine would be the fastest at a global_batch of"});
  scenario_tests::check_says(verdict_at(1024, true).reason(), {"nine would be the fastest", " in pretrain"});
  const Verdict even = verdict_at(1152);
  CHECK(even.fastest == 1);
  CHECK(even.reason().find("nearby batch") == std::string::npos);
}

TEST_CASE("from 28 to 40 nodes, Llama 70B never slows") {
  Seconds before{1e9};
  for (const int nodes : {28, 31, 32, 33, 39, 40}) {
    const Scenario scenario = scenario_in(fmt::format(
        R"({{"workload": {{"model": "llama-3.1-70b", "sequence_length": 8192, "global_batch": 512}},
             "cluster": {{"nodes": {}, "node": "dgx-h200"}}}})",
        nodes));
    const Seconds time = search(scenario).best.front().step_time;
    CHECK_MESSAGE(time <= before, nodes, " nodes");
    before = time;
  }
}

TEST_CASE("run and plan find one winner for Mixtral on one NIC a node") {
  check_one_winner(scenario_in(R"({"workload": {"model": "mixtral-8x7b", "sequence_length": 4096, "global_batch": 64},
      "cluster": {"nodes": 8, "node": {"gpu": "h100-sxm", "nics": 1, "nic_rate": "400 Gb/s"}}})"));
}

TEST_CASE("the winner on scattered nodes of a 4:1 RoCE fabric holds when every rank is simulated") {
  check_winner_unfolded(scenario_in(R"({"workload": {"model": "gpt3-13b", "sequence_length": 4096, "global_batch": 256},
      "cluster": {"nodes": 32, "placement": "scattered", "node": {"gpu": "h100-sxm", "nics": 4, "nic_rate": "400 Gb/s"},
                  "fabric": {"technology": "roce", "oversubscription": 4, "rail_optimized": false}}})"));
}

TEST_CASE("on awkward fabrics run, compare and plan find one winner, and it holds when every rank is simulated") {
  for (int number = 0; number < 4; ++number) {
    Random random(mix(0x3a3e, number));
    const std::string cluster = awkward_cluster(random, drawn_from(random, {2, 3}));
    const std::string job =
        fmt::format(R"("model": {{"layers": 8{}}}, "global_batch": {})",
                    number % 3 == 0 ? R"(, "experts": {"count": 8, "active": 2, "ffn_hidden": 4096})" : "",
                    drawn_from(random, {16, 24, 32}));
    INFO(job, cluster);
    const Scenario scenario = training_scenario(job, cluster);
    check_one_winner(scenario);
    check_winner_unfolded(scenario);
    CHECK(compare({scenario}).results.front().summary.time == evaluate(scenario).summary.time);
  }
}

TEST_CASE("a lower power cap slows Gemma on eight PCIe cards") {
  const auto step_at = [](int watts) {
    return train(scenario_in(fmt::format(
                     R"({{"workload": {{"model": "gemma-2-9b", "sequence_length": 4096, "global_batch": 4,
                                        "plan": {{"tensor": 2, "zero": 0, "recompute": "selective"}}}},
                          "cluster": {{"nodes": 1, "node": {{"gpu": {{"base": "h100-pcie", "power": "{} W"}}, "gpus": 8}}}}}})",
                     watts)))
        .step_time;
  };
  CHECK(step_at(280) > step_at(350));
}

TEST_CASE("a lower power cap is never faster") {
  for (int number = 0; number < 40; ++number) {
    Random random(mix(0xca9, number));
    const bool pcie = random.below(2) == 0;
    const int nodes = drawn_from(random, {1, 2});
    const int tensor = drawn_from(random, {1, 2, 4});
    const int pipeline = drawn_from(random, {1, 2});
    const int batch = 8 * nodes / tensor / pipeline * drawn_from(random, {1, 2, 4});
    const char* trainer = drawn_from(random, {"megatron-core", "pytorch"});
    const int zero = drawn_from(random, {0, 1, 3});
    const std::string job = fmt::format(
        R"("global_batch": {}, "software": "{}", "plan": {{"tensor": {}, "pipeline": {}, "zero": {}, "recompute": "{}"}})",
        batch, trainer, tensor, pipeline, zero, drawn_from(random, {"none", "selective", "full"}));
    Seconds before;
    for (const int percent : {100, 90, 80, 60}) {
      const std::string cluster =
          fmt::format(R"("nodes": {}, "node": {{"gpu": {{"base": "{}", "power": "{} W"}}, "gpus": 8}})", nodes,
                      pcie ? "h100-pcie" : "h100-sxm", (pcie ? 350 : 700) * percent / 100);
      INFO(job, cluster);
      const Seconds time = train(training_scenario(job, cluster)).step_time;
      // Tasks are timed in whole nanoseconds.
      CHECK(time.value >= before.value * (1 - 1e-5));
      before = time;
    }
  }
}

}  // namespace
}  // namespace rackcast::training_tests
