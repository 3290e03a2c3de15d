// What spares a server work: drafts, cached prefixes and narrow weights.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/import/model_config.hpp"
#include "scenarios/study/result_json.hpp"
#include "tests/reading.hpp"
#include "tests/scenarios/serving/served.hpp"

namespace rackcast {
namespace {

ServingResult drafting(const char* speculation, int clients) {
  return served(fmt::format(R"({{"speculation": {}, "input_tokens": 100, "output_tokens": 300,
      "load": {{"kind": "closed-loop", "concurrency": {}}}}})",
                            speculation, clients));
}

TEST_CASE("drafts that are kept hasten a small batch, and cost a large one") {
  const char* half = R"({"draft_tokens": 2, "acceptance": 0.5})";
  // 1 + 0.5 + 0.25 tokens an iteration, for two more passes through the head and a 32nd of the layers.
  CHECK(drafting(half, 1).tokens_per_iteration == reading::near(1.75));
  const double gain = drafting("null", 1).tpot.mean / drafting(half, 1).tpot.mean;
  CHECK(gain > 1.1);
  CHECK(gain < 1.75);
  CHECK(drafting(R"({"draft_tokens": 2, "acceptance": 0})", 1).tpot.mean > drafting(R"("none")", 1).tpot.mean);
  // Once arithmetic binds, nine tokens are checked for the two that are kept.
  CHECK(drafting(R"({"draft_tokens": 8, "acceptance": 0.5})", 256).tpot.mean > drafting("null", 256).tpot.mean);
  CHECK(drafting(R"("mtp")", 1).tokens_per_iteration > drafting(R"("mtp")", 900).tokens_per_iteration);
  CHECK_REFUSED(drafting(R"({"acceptance": 2})", 1), "workload.speculation.acceptance");
}

TEST_CASE("a stated prefix hit spares that share of the products") {
  const auto with_hit = [](double hit) {
    return served(fmt::format(R"({{"input_tokens": 8000, "output_tokens": 1, "prefix_hit": {},
        "load": {{"kind": "static-batch", "concurrency": 1}}}})",
                              hit));
  };
  CHECK(with_hit(0.5).prefix_hit == 0.5);
  CHECK(part_seconds(with_hit(0.5), "matrix") == reading::near(part_seconds(with_hit(0), "matrix") / 2, 0.1));
  // The later half of a prompt has three quarters of its pairs.
  CHECK(part_seconds(with_hit(0.5), "attention") == reading::near(part_seconds(with_hit(0), "attention") * 0.75, 0.05));
  CHECK(with_hit(1).ttft.mean.value > 0);
}

// Three documents of 32 blocks of 512 tokens are each asked about twice, in turn.
double hits_of_three_documents(const char* keys) {
  Scenario scenario = serving_scenario(keys);
  ServingJob& job = std::get<ServingWorkload>(scenario.workload).job;
  job.load = {.kind = LoadKind::arrivals, .block_tokens = 512};
  for (std::uint32_t request = 0; request < 6; ++request) {
    Arrival& arrival = job.load.arrivals.emplace_back(Arrival{{10.0 * request}, 32 * 512, 2});
    for (std::uint32_t block = 0; block < 32; ++block) arrival.blocks.push_back(request % 3 * 100 + block);
  }
  return simulate_serving(job, scenario.cluster, {}, {}).prefix_hit;
}

TEST_CASE("a trace's hits depend on the cache's room and on the router") {
  CHECK(hits_of_three_documents("{}") == reading::near(0.5, 1e-3));
  // A document takes 2.1 GB, and 26% of the memory leaves the cache under 5: each has gone when it is asked for again.
  CHECK(hits_of_three_documents(R"({"software": {"memory_utilization": 0.26}})") == 0);
  // In turn over two replicas, each document comes back to the other one.
  CHECK(hits_of_three_documents(R"({"plan": {"replicas": 2}})") == 0);
  CHECK(hits_of_three_documents(R"({"plan": {"replicas": 2}, "router": "prefix"})") == reading::near(0.5, 1e-3));
  CHECK(hits_of_three_documents(R"({"prefix_hit": 0})") == 0);
}

Json qwen_32b_with(const char* quantization) {
  Json config = Json::parse(R"({"model_type": "qwen2", "num_hidden_layers": 64, "hidden_size": 5120,
      "num_attention_heads": 40, "num_key_value_heads": 8, "intermediate_size": 27648, "vocab_size": 152064})");
  config["quantization_config"] = Json::parse(quantization);
  return config;
}

double stored_bytes_of(const char* quantization) {
  Scenario scenario = serving_scenario(R"({"load": {"requests": 1}})");
  ServingJob& job = std::get<ServingWorkload>(scenario.workload).job;
  job.model = import_model_config(qwen_32b_with(quantization), "config.json");
  // As the resolved scenario has the model, and with no precision stated.
  Json document = scenario_json(scenario);
  document["workload"].erase("precision");
  return std::get<ServingOutcome>(evaluate(read_scenario(document)).outcome).served.memory.weights.value;
}

TEST_CASE("a quantized checkpoint is sized as it is stored") {
  // 31.21 billion weights in the layers, 4.03 billion of them in attention, and 3.11 GB of tables.
  CHECK(stored_bytes_of(R"({"quant_method": "awq", "bits": 4, "group_size": 128})") ==
        reading::near(31.21e9 * (0.5 + 2.5 / 128) + 3.11e9, 0.002));
  CHECK(stored_bytes_of(R"({"quant_method": "gptq", "bits": 8, "group_size": -1})") == reading::near(34.32e9, 0.002));
  CHECK(stored_bytes_of(R"({"quant_method": "fp8"})") == reading::near(34.32e9, 0.002));
  CHECK(stored_bytes_of(R"({"quant_method": "compressed-tensors", "ignore": ["lm_head", "re:.*self_attn.*"],
      "config_groups": {"g": {"weights": {"num_bits": 4, "type": "float", "group_size": 16}}}})") ==
        reading::near(27.18e9 * 0.5625 + 4.03e9 * 2 + 3.11e9, 0.002));
  CHECK_REFUSED(stored_bytes_of(R"({"quant_method": "aqlm"})"), "quantized by aqlm");
  // 6.98 billion weights, and 2.10 GB of tables.
  CHECK(served(R"({"precision": "int4"})").memory.weights.value == reading::near(3.626e9 + 2.10e9, 0.002));
}

TEST_CASE("gpt-oss-120b fits one H100") {
  // 114.7 billion weights of experts at 4.25 bits, and 2.1 billion others at 16.
  const ServingResult result = served(R"({"model": "gpt-oss-120b", "load": {"requests": 10}})");
  CHECK(result.memory.weights.value == reading::near(60.9e9 + 4.25e9, 0.005));
  CHECK(result.memory.fits);
  CHECK_FALSE(served(R"({"model": "gpt-oss-120b", "precision": "bf16", "load": {"requests": 10}})").memory.fits);
}

TEST_CASE("servers take their own defaults for the GPU") {
  const auto software = [](const char* server, const char* gpu) {
    const Scenario scenario = serving_scenario(fmt::format(R"({{"software": "{}"}})", server),
                                               fmt::format(R"({{"nodes": 1, "node": {{"gpu": "{}"}}}})", gpu));
    return std::get<ServingWorkload>(scenario.workload).job.software;
  };
  CHECK(software("vllm", "a100-sxm-80gb").max_batch == 256);
  CHECK(software("vllm", "l40s").max_batch_tokens == 2048);
  CHECK(software("vllm", "h100-sxm").max_batch == 1024);
  CHECK(software("sglang", "h100-sxm").poll_iterations == 0);
  // Room for all of each answer lets fewer requests run than room for a falling share of it.
  const auto batch = [](bool whole) {
    return served(fmt::format(R"({{"software": {{"base": "sglang", "reserves_output": {}}}, "input_tokens": 100,
        "output_tokens": 4000, "length_spread": 0.5, "load": {{"requests": 1000}}}})",
                              whole))
        .mean_batch;
  };
  CHECK(batch(false) > 1.2 * batch(true));
}

}  // namespace
}  // namespace rackcast
