#include <doctest/doctest.h>
#include <fmt/core.h>

#include "sim/random.hpp"
#include "tests/reading.hpp"
#include "tests/scenarios/serving/served.hpp"

namespace rackcast {
namespace {

using reading::near;

TEST_CASE("Little's law holds for serving") {
  // The count in the system is integrated over the events; the time in it is taken from each request.
  for (const char* load :
       {R"({"kind": "offline"})", R"({"kind": "poisson", "requests_per_s": 8})",
        R"({"kind": "poisson", "requests_per_s": 500})", R"({"kind": "static-batch", "concurrency": 9})"}) {
    const ServingResult result = served(fmt::format(R"({{"length_spread": 0.5, "load": {}}})", load));
    CHECK(result.mean_in_system == near(result.requests_per_s * result.request_time.mean.value, 1e-6));
  }
  // In a closed loop the count is known beforehand: 32, but for the last of 100 rounds.
  const ServingResult loop = served(R"({"load": {"kind": "closed-loop", "concurrency": 32, "requests": 3200}})");
  CHECK(loop.output_tokens_per_s / 200 * (loop.ttft.mean + loop.tpot.mean * 199).value == near(32, 0.01));
}

TEST_CASE("a server of one request at a time is an M/D/1 queue") {
  const double service = served(R"({"load": {"kind": "offline", "requests": 1}})").duration.value;
  const ServingResult result = served(fmt::format(
      R"({{"software": {{"max_batch": 1}}, "load": {{"kind": "poisson", "requests_per_s": {}, "requests": 50000}}}})",
      0.6 / service));
  // Pollaczek and Khinchine: the mean wait is 0.6 / (2 x 0.4) = 0.75 of the service time.
  CHECK(result.request_time.mean.value == near(1.75 * service, 0.03));
  CHECK(part_seconds(result, "idle") / result.duration.value == near(0.4, 0.01));
}

TEST_CASE("a load above the capacity is reported as overloaded") {
  const double capacity = served("{}").requests_per_s;
  const auto at = [&](double share, const char* more = "") {
    return served(fmt::format(R"({{"load": {{"kind": "poisson", "requests_per_s": {}{}}}}})", capacity * share, more));
  };
  const ServingResult light = at(0.7);
  CHECK_FALSE(light.overloaded);
  CHECK(light.output_tokens_per_s == near(0.7 * capacity * 200, 1e-9));
  const ServingResult heavy = at(1.5);
  CHECK(heavy.overloaded);
  CHECK(heavy.requests_per_s == near(capacity, 0.05));
  CHECK(heavy.warnings.front().starts_with("overloaded"));
  CHECK(at(1.5, R"(, "requests": 50)").overloaded);
}

TEST_CASE("a full cache preempts under vLLM, and only delays under TensorRT-LLM") {
  // 600 x 2,100 tokens x 128 KiB is 154 GiB.
  const auto under = [](const char* server) {
    return served(fmt::format(R"({{"software": "{}", "input_tokens": 100, "output_tokens": 2000,
        "load": {{"kind": "static-batch", "concurrency": 600}}}})",
                              server));
  };
  const ServingResult vllm = under("vllm");
  const ServingResult tensorrt = under("tensorrt-llm");
  CHECK(vllm.preemptions > 0);
  CHECK(tensorrt.preemptions == 0);
  for (const ServingResult* result : {&vllm, &tensorrt}) {
    CHECK(result->output_tokens_per_s * result->duration.value == near(600 * 2000, 1e-9));
    CHECK(result->memory.peak_cache.value == near(result->memory.cache.value, 0.01));
    CHECK(result->memory.fits);
    CHECK_FALSE(result->warnings.empty());
  }
}

TEST_CASE("smaller chunks delay a long prompt's first token") {
  const auto in_chunks = [](int tokens) {
    return served(fmt::format(R"({{"software": {{"max_batch_tokens": {}}}, "input_tokens": 8192,
        "load": {{"kind": "static-batch", "concurrency": 1}}}})",
                              tokens));
  };
  // 128 chunks each read the 15 GB of weights, at no more than 3.35 TB/s: 0.57 s.
  CHECK(in_chunks(64).ttft.mean.value > 0.57);
  CHECK(in_chunks(8192).ttft.mean.value < 0.4);
}

TEST_CASE("a scheduler that polls delays a first token by half its period, unless it is idle") {
  // One long answer keeps the server busy, while 400 short requests come one at a time.
  std::string arrivals = R"({"at": 0, "input_tokens": 10, "output_tokens": 60000})";
  for (int request = 1; request <= 400; ++request) {
    arrivals += fmt::format(R"(, {{"at": {}, "input_tokens": 10, "output_tokens": 1}})", 0.5 * request);
  }
  const auto polling = [](int period, const std::string& load) {
    return served(fmt::format(R"({{"software": {{"poll_iterations": {}}}, "load": {}}})", period, load));
  };
  const std::string busy = fmt::format(R"({{"kind": "arrivals", "arrivals": [{}]}})", arrivals);
  const ServingResult eager = polling(0, busy);
  CHECK((polling(30, busy).ttft.mean - eager.ttft.mean) / eager.tpot.mean == near(15, 0.2));
  const std::string idle = R"({"kind": "closed-loop", "concurrency": 1})";
  CHECK(polling(30, idle).ttft.mean == polling(0, idle).ttft.mean);
}

TEST_CASE("pipeline stages do not hasten a prompt, and the other micro-batches wait for it") {
  const auto on_stages = [](int stages) {
    return served(fmt::format(R"({{"input_tokens": 4000, "plan": {{"pipeline": {}}},
        "load": {{"kind": "poisson", "requests_per_s": 3}}}})",
                              stages));
  };
  const double alone =
      served(R"({"input_tokens": 4000, "load": {"kind": "static-batch", "concurrency": 1}})").ttft.mean.value;
  const ServingResult staged = on_stages(4);
  CHECK(staged.ttft.p50.value >= alone);
  CHECK(part_seconds(staged, "pipeline_bubble") > part_seconds(staged, "matrix"));
}

TEST_CASE("a target is not held against the rush in which a closed loop starts") {
  // 100 prompts of 1,000 tokens are 1.4 PFLOP, so the last of them waits over 1.4 s.
  const std::string load = R"("load": {"kind": "closed-loop", "concurrency": 100}, "length_spread": 0.5)";
  CHECK(served("{" + load + "}").ttft.p99.value > 1.4);
  CHECK(served(R"({"target": {"ttft": "1 s"}, )" + load + "}").meets_target);
}

TEST_CASE("an answer of one token has no time per token") {
  const ServingResult result = served(R"({"output_tokens": 1})");
  CHECK(result.tpot.p99.value == 0);
  CHECK(result.ttft.mean == result.request_time.mean);
}

TEST_CASE("skipped iterations and folded replicas agree with the slow reference") {
  Random random(7);
  const auto pick = [&](std::initializer_list<const char*> options) {
    return options.begin()[random.below(static_cast<int>(options.size()))];
  };
  for (int trial = 0; trial < 30; ++trial) {
    const std::string keys = fmt::format(
        R"({{"model": "{}", "software": {{"base": "{}", "max_batch": 48}}, "input_tokens": {}, "output_tokens": {},
            "length_spread": 0, "load": {}, "plan": {}}})",
        pick({"llama-3.1-8b", "gpt-oss-20b", "mistral-7b"}), pick({"vllm", "sglang", "tensorrt-llm"}),
        1 + random.below(9000), 2 + random.below(300),
        pick({R"({"kind": "offline"})", R"({"kind": "closed-loop", "concurrency": 24})",
              R"({"kind": "static-batch", "concurrency": 30})",
              R"({"kind": "poisson", "requests_per_s": 2, "requests": 200})"}),
        pick({R"({"replicas": 2})", R"({"tensor": 2, "replicas": 3})", R"({"pipeline": 2, "replicas": 1})",
              R"({"replicas": 4, "prefill_replicas": 2})"}));
    CAPTURE(keys);
    const ServingResult quick = served(keys);
    const ServingResult slow = served(keys, one_h100_node, true);
    CHECK(quick.output_tokens_per_s == near(slow.output_tokens_per_s, 0.02));
    CHECK(quick.request_time.mean.value == near(slow.request_time.mean.value, 0.03));
    Seconds sum;
    for (const StepPart& part : quick.breakdown) sum += part.time;
    CHECK(sum.value == near(quick.duration.value, 1e-9));
  }
}

TEST_CASE("recorded arrivals are served at their own times and lengths") {
  const ServingResult result = served(R"({"load": {"kind": "arrivals", "arrivals": [
      {"at": "1 min", "input_tokens": 10, "output_tokens": 1}, {"at": 0, "input_tokens": 500, "output_tokens": 99}]}})");
  CHECK(result.duration.value == near(60, 0.001));
  CHECK(result.output_tokens_per_s == near(100.0 / 60, 0.001));
  CHECK_FALSE(result.overloaded);
}

}  // namespace
}  // namespace rackcast
