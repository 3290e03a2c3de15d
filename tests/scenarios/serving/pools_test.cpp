#include <doctest/doctest.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/study/compare.hpp"
#include "scenarios/study/result_json.hpp"
#include "sim/random.hpp"
#include "tests/reading.hpp"
#include "tests/scenarios/serving/served.hpp"

namespace rackcast {
namespace {

constexpr std::string_view h200_nodes =
    R"({"nodes": 4, "node": {"gpu": "h200-sxm", "nics": 8, "nic_rate": "400 Gb/s"}})";

ServingResult deepseek(std::string_view keys, bool every_rank = false) {
  return served(fmt::format(R"({{"model": "deepseek-v3", "kv_precision": "fp8", {}}})", keys), h200_nodes, every_rank);
}

Comparison compare_text(std::string_view text, const EvaluateOptions& options = {}) {
  return compare(ScenarioFile::parse(std::string(text), "study").variants(), options, {1});
}

const ServingOutcome& outcome_of(const Result& result) { return std::get<ServingOutcome>(result.outcome); }

TEST_CASE("each GPU of a decoding replica gets all the cache that it will hold") {
  const auto crossing = [](const char* own_requests) {
    return deepseek(fmt::format(R"("input_tokens": 8000, "load": {{"kind": "static-batch", "concurrency": 1}},
        "plan": {{"tensor": 8, "expert": 8, "data_parallel_attention": {},
                  "prefill": {{"tensor": 8, "expert": 8, "data_parallel_attention": true}}}})",
                                own_requests))
        .cache_transfer.value;
  };
  // 8,000 x 61 x 576 bytes leave one NIC at 50 GB/s in 5.62 ms. Eight tensor ranks each need the whole latent cache.
  CHECK(crossing("true") > 5.62e-3);
  CHECK(crossing("true") < 7e-3);
  CHECK(crossing("false") == reading::near(8 * crossing("true"), 0.03));
}

TEST_CASE("a prefill pool has its own shape, memory and limit") {
  const auto with_readers = [](int replicas) {
    return served(fmt::format(R"({{"input_tokens": 8000, "output_tokens": 20,
        "plan": {{"tensor": 4, "prefill": {{"replicas": {}}}}}, "load": {{"requests": 400}}}})",
                              replicas));
  };
  const ServingResult one = with_readers(1);
  CHECK(one.plan.gpus() == 5);
  REQUIRE(one.pools.size() == 2);
  // 16.06 GB on one GPU, and a quarter of it on each of four.
  CHECK(one.pools[0].memory.weights.value == reading::near(16.06e9, 0.001));
  CHECK(one.pools[1].memory.weights.value == reading::near(4.015e9, 0.001));
  CHECK(one.pools[0].busy_share > 0.99);
  CHECK(with_readers(2).output_tokens_per_s == reading::near(2 * one.output_tokens_per_s, 0.02));
  CHECK_REFUSED(with_readers(5), "9 GPUs");
  CHECK_REFUSED(served(R"({"plan": {"prefill": {"tensor": 3}}})"), "workload.plan.prefill.tensor");
}

TEST_CASE("low-latency dispatch across nodes takes about what DeepEP measured") {
  // 128 tokens on each of 32 ranks took 155 us there and 273 back. With the busiest rank of an uneven load it is more.
  const ServingResult result = deepseek(R"("input_tokens": 1, "output_tokens": 1001,
      "load": {"kind": "static-batch", "concurrency": 4096},
      "plan": {"tensor": 32, "expert": 32, "data_parallel_attention": true})");
  const double each_layer = part_seconds(result, "expert_parallel") / 1001 / 58;
  CHECK(each_layer > 0.7 * 428e-6);
  CHECK(each_layer < 1.5 * 428e-6);
}

TEST_CASE("data-parallel attention also runs with each expert split over the group") {
  const ServingResult result =
      deepseek(R"("plan": {"tensor": 8, "data_parallel_attention": true}, "load": {"requests": 64})");
  CHECK(part_seconds(result, "expert_parallel") > 0);
  CHECK(part_seconds(result, "tensor_parallel") == 0);
  // An eighth of 58 x 256 experts of 44.04 MB, 15.2 GB of other matrices, and 3.9 GB of tables and routers in 16 bits.
  CHECK(result.memory.weights.value == reading::near(81.74e9 + 15.16e9 + 3.92e9, 0.01));
}

TEST_CASE("bundled clients agree with the slow reference") {
  const char* keys = R"("output_tokens": 100, "load": {"kind": "closed-loop", "concurrency": 600},
      "plan": {"tensor": 8, "expert": 8, "data_parallel_attention": true, "prefill": {"tensor": 8, "replicas": 3}})";
  const ServingResult quick = deepseek(keys);
  const ServingResult slow = deepseek(keys, true);
  CHECK(quick.output_tokens_per_s == reading::near(slow.output_tokens_per_s, 0.03));
  CHECK(quick.request_time.mean.value == reading::near(slow.request_time.mean.value, 0.03));
}

TEST_CASE("the search finds the ratio of the pools that trying each would") {
  const auto with_pools = [](const std::string& readers, const std::string& decoders) {
    return served(fmt::format(R"({{"input_tokens": 4000, "output_tokens": 300, "load": {{"requests": 1680}},
        "plan": {{"replicas": {}, "prefill": {{"replicas": {}}}}}}})",
                              decoders, readers));
  };
  double best = 0;
  for (int readers = 1; readers < 8; ++readers) {
    best = std::max(best, with_pools(std::to_string(readers), std::to_string(8 - readers)).output_tokens_per_s);
  }
  CHECK(with_pools(R"("auto")", R"("auto")").output_tokens_per_s == reading::near(best));
}

TEST_CASE("the search offers only what the server can start") {
  // Its 28 heads would also split seven ways, but its four key-value heads would not.
  const PlanRanking ranking = rank_plans(serving_scenario(R"({"model": "qwen2.5-7b", "gpus": 7, "plan": "auto",
          "load": {"kind": "static-batch", "concurrency": 1}})"),
                                         30);
  for (const Result& result : ranking.results) CHECK(4 % outcome_of(result).served.plan.tensor == 0);
  CHECK_FALSE(served(R"({"model": "qwen2.5-7b", "plan": {"tensor": 7}})").launchable);
  // 2,048 columns in 32 parts would cut the blocks of 128 that share a scale.
  CHECK_FALSE(deepseek(R"("plan": {"tensor": 32}, "load": {"requests": 1})").launchable);
  CHECK(deepseek(R"("plan": {"tensor": 16}, "load": {"requests": 1})").launchable);
}

TEST_CASE("an A100 with faster memory serves experts faster") {
  const Comparison both = compare_text(R"({"cluster": {"nodes": 1, "node": {"gpu": "a100-sxm-40gb", "gpus": 8}},
      "workload": {"kind": "serving", "model": "mixtral-8x22b", "software": "tensorrt-llm", "input_tokens": 200,
                   "output_tokens": 200, "load": {"kind": "closed-loop", "concurrency": 8}, "plan": {"tensor": 8}},
      "variants": {"40": {}, "80": {"cluster": {"node": {"gpu": "a100-sxm-80gb"}}}}})");
  // 2,039 GB/s against 1,555 is the most that it can gain.
  const double gain = both.results[0].summary.time / both.results[1].summary.time;
  CHECK(gain > 1.1);
  CHECK(gain < 1.312);
}

TEST_CASE("no better hardware serves slower") {
  Random random(16);
  const auto pick = [&](std::initializer_list<const char*> options) {
    return options.begin()[random.below(static_cast<int>(options.size()))];
  };
  for (int trial = 0; trial < 100; ++trial) {
    const std::string keys = fmt::format(
        R"({{"model": "{}", "software": "{}", "precision": "{}", "speculation": "{}", "input_tokens": {},
            "output_tokens": {}, "load": {}, "plan": {}}})",
        pick({"mixtral-8x7b", "qwen3-30b-a3b", "gpt-oss-20b"}), pick({"vllm", "sglang", "tensorrt-llm"}),
        pick({"bf16", "fp8", "int4"}), pick({"none", "mtp"}), 1 + random.below(4000), 20 + random.below(200),
        pick({R"({"requests": 300})", R"({"kind": "closed-loop", "concurrency": 16})",
              R"({"kind": "static-batch", "concurrency": 4})"}),
        pick({R"({"tensor": 2})", R"({"tensor": 4, "expert": 4})", R"({"tensor": 2, "pipeline": 2})",
              R"({"tensor": 16, "expert": 8, "data_parallel_attention": true})",
              R"({"tensor": 8, "prefill": {"tensor": 2}})"}));
    const Scenario scenario = serving_scenario(keys, R"({"nodes": 2, "node": {"gpu": "h100-sxm"}})");
    const auto rate = [&](const Cluster& cluster) {
      return simulate_serving(std::get<ServingWorkload>(scenario.workload).job, cluster, *profile_of(scenario), {})
          .output_tokens_per_s;
    };
    const double factor = 1.1 + random.uniform();
    std::vector<Cluster> better(5, scenario.cluster);
    better[0].node.gpu.memory_rate *= factor;
    better[1].node.gpu.scale_arithmetic(factor);
    better[2].node.gpu.memory *= factor;
    better[3].node.scale_up.rate *= factor;
    better[4].node.nic_rate *= factor;
    const double usual = rate(scenario.cluster);
    for (std::size_t change = 0; change < better.size(); ++change) {
      INFO(keys, " with change ", change);
      // Any change lets a closed loop's requests meet in another order.
      CHECK(rate(better[change]) >= usual * (keys.find("closed") == std::string::npos ? 0.999 : 0.98));
    }
  }
}

constexpr std::string_view rack_against_nodes = R"({{
  "workload": {{"kind": "serving", "model": "deepseek-v3", "precision": "fp4", "kv_precision": "fp8",
    "software": "tensorrt-llm", "input_tokens": 1000, "output_tokens": 1000, "load": {{"kind": "closed-loop"}},
    "target": {{"tpot": "{}", "statistic": "mean"}}}},
  "cluster": {{"gpus": 64, "node": "dgx-b200"}},
  "variants": {{"B200": {{}}, "GB200 NVL72": {{"cluster": {{"node": "gb200-nvl72"}}}}}}}})";

TEST_CASE("a rack serves DeepSeek severalfold faster than nodes, from a wide decoding pool") {
  EvaluateOptions options;
  options.find_frontier = true;
  const Comparison both = compare_text(fmt::format(fmt::runtime(rack_against_nodes), "16 ms"), options);
  const ServingOutcome& rack = outcome_of(both.results[1]);
  CHECK(rack.served.output_tokens_per_s > 2 * outcome_of(both.results[0]).served.output_tokens_per_s);
  CHECK(rack.served.plan.prefill.has_value());
  CHECK(rack.served.plan.expert > 8);
  // Speed always costs, and a point of the frontier is a deployment that can be run.
  const Json json = result_json(both.results[1]);
  const Json& frontier = json.at("frontier");
  REQUIRE(frontier.size() > 5);
  for (std::size_t point = 1; point < frontier.size(); ++point) {
    CHECK(frontier[point]["user_tokens_per_s"] > frontier[point - 1]["user_tokens_per_s"]);
    CHECK(frontier[point]["usd_per_million_tokens"] > frontier[point - 1]["usd_per_million_tokens"]);
  }
  const Json& middle = frontier[frontier.size() / 2];
  Json scenario = json.at("scenario");
  scenario["workload"].erase("target");
  scenario["workload"]["gpus"] = 64;
  scenario["workload"]["plan"] = middle["plan"];
  scenario["workload"]["load"]["concurrency"] = middle["concurrency"];
  CHECK(evaluate(read_scenario(scenario)).economics.cost.usd_per_million.value_or(0) ==
        reading::near(middle["usd_per_million_tokens"], 0.05));
}

TEST_CASE("variants that all miss the target get no winner") {
  // A token passes 61 layers, each of which takes dozens of microseconds.
  const Comparison both = compare_text(fmt::format(fmt::runtime(rack_against_nodes), "1 ms"));
  const Json verdict = comparison_json(both).at("verdict");
  CHECK(verdict.at("fastest").is_null());
  CHECK(verdict.at("cheapest").is_null());
  CHECK_MENTIONS(both.verdict.reason(), "no winner");
}

}  // namespace
}  // namespace rackcast
