#include <doctest/doctest.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/study/result_json.hpp"
#include "tests/reading.hpp"
#include "tests/scenarios/serving/served.hpp"

namespace rackcast {
namespace {

using reading::near;

constexpr std::string_view two_h200_nodes = R"({"nodes": 2, "node": {"gpu": "h200-sxm"}})";

// One GPU's cache for one request that ends at `tokens`. Its last page adds 8 tokens.
double cache_of(const char* model, int tokens, int tensor) {
  return served(fmt::format(R"({{"model": {}, "input_tokens": {}, "output_tokens": 100, "plan": {{"tensor": {}}},
      "load": {{"kind": "static-batch", "concurrency": 1}}}})",
                            model, tokens - 100, tensor),
                two_h200_nodes)
      .memory.peak_cache.value;
}

TEST_CASE("the cache has the right size for each kind of attention") {
  // Grouped queries: 32 layers x 8 heads x 128 x 2 (keys and values) x 2 bytes, and a head is never split.
  CHECK(cache_of(R"("llama-3.1-8b")", 992, 1) == near(1000 * 131'072, 1e-9));
  CHECK(cache_of(R"("llama-3.1-8b")", 992, 4) == near(1000 * 32'768, 1e-9));
  CHECK(cache_of(R"("llama-3.1-8b")", 992, 16) == near(1000 * 16'384, 1e-9));
  // head_dim 128 where hidden / heads is 64: 48 x 4 x 128 x 2 x 2.
  CHECK(cache_of(R"("qwen3-30b-a3b")", 992, 1) == near(1000 * 98'304, 1e-9));
  // Latent: 61 x (512 + 64) x 2, whole on every rank.
  CHECK(cache_of(R"("deepseek-v3")", 992, 8) == near(1000 * 70'272, 1e-9));
  CHECK(cache_of(R"("deepseek-v3")", 992, 16) == near(1000 * 70'272, 1e-9));
  // 12 of 24 layers keep 128 tokens; a token is 8 x 64 x 2 x 2 bytes a layer. The second request outgrows the window.
  CHECK(cache_of(R"("gpt-oss-20b")", 9992, 1) == near((10'000 + 136) * 12 * 2048, 1e-9));
  CHECK(cache_of(R"("gpt-oss-20b")", 192, 1) == near((200 + 136) * 12 * 2048, 1e-9));
}

TEST_CASE("weights take the bytes of their precision") {
  // 8.03 billion parameters, of which the 1.05 billion of the embedding and the head stay in 16 bits.
  CHECK(served("{}").memory.weights.value == near(16.06e9, 0.001));
  CHECK(served(R"({"precision": "fp8"})").memory.weights.value == near(6.98e9 + 2.10e9, 0.001));
}

TEST_CASE("one client is bound by HBM, and long prompts by compute") {
  const ServingResult one = served(R"({"load": {"kind": "closed-loop", "concurrency": 1}})");
  // All weights but the embedding, 15 GB, at 3.35 TB/s.
  CHECK(one.tpot.mean.value > 4.48e-3);
  CHECK(one.limit == ServingLimit::hbm);
  const ServingResult prompts = served(R"({"input_tokens": 8000, "output_tokens": 10})");
  // 14 GFLOP a token at 989 TFLOP/s.
  CHECK(prompts.input_tokens_per_s < 70'600);
  CHECK(prompts.limit == ServingLimit::compute);
}

TEST_CASE("a token reads only its own experts") {
  const auto token_time = [](int batch) {
    const ServingResult result = served(fmt::format(R"({{"model": "mixtral-8x7b", "input_tokens": 1,
        "load": {{"kind": "static-batch", "concurrency": {}}}}})",
                                                    batch),
                                        two_h200_nodes);
    return part_seconds(result, "weight_reads");
  };
  // 46.7 billion parameters against 12.9, less what skewed routing leaves out.
  CHECK(token_time(64) / token_time(1) > 2.5);
  CHECK(token_time(64) / token_time(1) < 4);
}

TEST_CASE("replicas add up, and use no network") {
  const ServingResult many = served(R"({"plan": {"tensor": 2, "replicas": 8}})", two_h200_nodes);
  CHECK(many.output_tokens_per_s ==
        near(8 * served(R"({"plan": {"tensor": 2}})", two_h200_nodes).output_tokens_per_s, 1e-6));
  REQUIRE(many.tiers.size() == 1);
  CHECK(many.tiers[0].tier == Tier::scale_up);
}

TEST_CASE("a tensor group that crosses nodes pays for the NICs, and a pipeline hardly does") {
  const char* slow = R"({"nodes": 2, "node": {"gpu": "h200-sxm", "nics": 1, "nic_rate": "100 Gb/s"}})";
  const char* tensor = R"({"model": "llama-3.1-405b", "plan": {"tensor": 16}})";
  const char* pipeline = R"({"model": "llama-3.1-405b", "plan": {"tensor": 8, "pipeline": 2}})";
  CHECK(served(tensor, slow).limit == ServingLimit::network);
  CHECK(served(tensor, slow).output_tokens_per_s < 0.5 * served(tensor, two_h200_nodes).output_tokens_per_s);
  CHECK(served(pipeline, slow).output_tokens_per_s > 0.9 * served(pipeline, two_h200_nodes).output_tokens_per_s);
}

TEST_CASE("a cache crosses the fabric at the rate of its links") {
  const ServingResult result =
      served(R"({"input_tokens": 8000, "plan": {"tensor": 8, "replicas": 2, "prefill_replicas": 1},
      "load": {"kind": "static-batch", "concurrency": 1}})",
             R"({"nodes": 2, "node": {"gpu": "h100-sxm", "nics": 1, "nic_rate": "100 Gb/s"}})");
  // 8,000 x 128 KiB at 12.5 GB/s is 83.9 ms.
  CHECK(result.cache_transfer.value > 0.0839);
  CHECK(result.cache_transfer.value < 0.1);
  CHECK(result.ttft.mean > result.cache_transfer);
}

TEST_CASE("prefill replicas keep prompts from stalling the others' tokens") {
  const auto tpot = [](int prefill) {
    return served(fmt::format(R"({{"input_tokens": 8000, "load": {{"kind": "poisson", "requests_per_s": 8}},
        "plan": {{"replicas": 8, "prefill_replicas": {}}}}})",
                              prefill))
        .tpot.p99;
  };
  CHECK(tpot(0) > tpot(4) * 1.1);
}

TEST_CASE("tokens travel to their experts where attention is data-parallel") {
  const auto with = [](bool own) {
    return served(fmt::format(R"({{"model": "deepseek-v3", "precision": "fp8",
        "plan": {{"tensor": 8, "expert": 8, "data_parallel_attention": {}}}}})",
                              own),
                  two_h200_nodes);
  };
  CHECK(part_seconds(with(true), "expert_parallel") > 0);
  CHECK(part_seconds(with(true), "tensor_parallel") == 0);
  CHECK(part_seconds(with(false), "expert_parallel") == 0);
  // The latent cache is no longer copied eight times, though the attention's weights now are.
  CHECK(with(true).mean_batch > 2 * with(false).mean_batch);
}

TEST_CASE("a stated plan that does not fit is timed, and a search says how many GPUs would do") {
  const ServingResult result = served(R"({"model": "llama-3.1-70b"})");
  CHECK_FALSE(result.memory.fits);
  CHECK(result.output_tokens_per_s > 0);
  // 812 GB of weights need more than 9.5 GPUs of 85 GB: tensor 4 in three stages.
  CHECK_REFUSED(served(R"({"model": "llama-3.1-405b", "plan": "auto"})"), "at least 12 GPUs");
}

TEST_CASE("the highest load meets the target, and a little more does not") {
  const ServingResult highest = served(R"({"target": {"tpot": "25 ms"}})");
  CHECK(highest.tpot.p99.value <= 0.025);
  CHECK_FALSE(served(fmt::format(R"({{"target": {{"tpot": "25 ms"}}, "load": {{"requests_per_s": {}}}}})",
                                 highest.requests_per_s * 1.05))
                  .meets_target);
  const ServingResult clients = served(R"({"target": {"tpot": "15 ms"}, "load": {"kind": "closed-loop"}})");
  CHECK(clients.tpot.p99.value == near(0.015, 0.03));
  CHECK_FALSE(served(R"({"target": {"tpot": "1 ms"}})").meets_target);
}

TEST_CASE("plan finds the fewest GPUs that meet a target") {
  const char* job = R"({{"target": {{"tpot": "30 ms"}}, "load": {{"requests_per_s": 40}}, "plan": {}}})";
  const PlanRanking ranking = rank_plans(serving_scenario(fmt::format(fmt::runtime(job), R"("auto")")));
  const Result& best = ranking.results.front();
  const int gpus = best.summary.use.gpus;
  CHECK(best.summary.shortfall.empty());
  REQUIRE(gpus > 1);
  CHECK(gpus < 8);
  Scenario fewer = serving_scenario(fmt::format(fmt::runtime(job), fmt::format(R"({{"replicas": {}}})", gpus - 1)));
  CHECK_FALSE(evaluate(fewer).summary.shortfall.empty());
  CHECK(judge({evaluate(fewer), best}).cheapest == 1);
  // A run pays for the whole node, so it uses all of it.
  const Result whole = evaluate(serving_scenario(fmt::format(fmt::runtime(job), R"("auto")")));
  CHECK(whole.summary.use.gpus == 8);
  CHECK(std::get<ServingOutcome>(whole.outcome).highest.value().requests_per_s > 40);
  // Each pays for its own share of the node.
  const Result& last = ranking.results.back();
  REQUIRE(last.summary.use.gpus > gpus);
  CHECK(last.economics.cost.usd_per_hour / best.economics.cost.usd_per_hour ==
        near(1.0 * last.summary.use.gpus / gpus, 0.03));
}

TEST_CASE("compare ranks each model's deployments apart, unless the models are the variants") {
  const auto variant = [](const char* model, int tensor) {
    Scenario scenario = serving_scenario(fmt::format(R"({{"model": "{}", "plan": {{"tensor": {}}}}})", model, tensor));
    scenario.name = fmt::format("{} on {}", model, tensor);
    return scenario;
  };
  std::vector<Scenario> scenarios{variant("llama-3.1-8b", 1), variant("mistral-7b", 1)};
  CHECK(compare(scenarios, {}, {1}).groups.empty());
  scenarios.insert(scenarios.end(), {variant("llama-3.1-8b", 2), variant("mistral-7b", 2)});
  const Comparison apart = compare(scenarios, {}, {1});
  REQUIRE(apart.groups.size() == 2);
  CHECK(apart.groups[1].places == std::vector<std::size_t>{1, 3});
}

TEST_CASE("a resolved serving scenario gives the same figures") {
  for (const char* keys :
       {R"({"plan": "auto", "gpus": 2, "target": {"ttft": "1 s"}})", R"({"software": "sglang"})",
        R"({"speculation": "mtp", "precision": "int4", "prefix_hit": 0.2, "plan": {"prefill": {"tensor": 2}}})",
        R"({"model": "gpt-oss-20b", "speculation": {"draft_tokens": 2}, "router": "least-loaded"})",
        R"({"load": {"kind": "arrivals", "arrivals": [{"at": 1, "input_tokens": 9, "output_tokens": 9}]}})"}) {
    const Json first = result_json(evaluate(serving_scenario(keys)));
    const Json second = result_json(evaluate(read_scenario(first["scenario"])));
    for (const char* key : {"output_tokens_per_s", "ttft_s", "tpot_s", "memory", "scenario"}) {
      CHECK(first[key] == second[key]);
    }
  }
}

TEST_CASE("a serving job that cannot run is refused by its key") {
  const std::initializer_list<std::pair<const char*, const char*>> cases{
      {R"({"plan": {"tensor": 3}})", "workload.plan.tensor"},
      {R"({"plan": {"tensor": 2, "expert": 2}})", "workload.plan.expert"},
      {R"({"plan": {"tensor": 4, "replicas": 3}})", "12 GPUs"},
      {R"({"plan": {"prefill_replicas": 1}})", "workload.plan.prefill_replicas"},
      {R"({"precision": "fp4"})", "workload.precision"},
      {R"({"load": {"kind": "poisson"}})", "workload.load.requests_per_s"},
      {R"({"load": {"kind": "closed-loop"}})", "workload.load.concurrency"},
      {R"({"load": {"requests": 1e9}})", "workload.load.requests"},
      {R"({"target": {}})", "workload.target"},
      {R"({"output_tokens": 0})", "workload.output_tokens"}};
  for (const auto& entry : cases) CHECK_REFUSED(served(entry.first), entry.second);
}

}  // namespace
}  // namespace rackcast
