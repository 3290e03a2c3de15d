#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>

#include "models/training/schedule/chunks.hpp"
#include "tests/scenarios/scenario_helpers.hpp"
#include "tests/scenarios/training/trained.hpp"

namespace rackcast::training_tests {
namespace {

using doctest::Approx;

// The optimizer's memory is then its state alone.
const Profile no_buffers{{{"software.megatron-core.buffers", 0}}};

TEST_CASE("a pipeline's bubble is (stages - 1) / (micro-batches x virtual stages) of its work") {
  // A tiny vocabulary, a quick host and equal GPUs make the four stages alike, and NVLink makes the sends brief.
  const Profile equal_gpus{{{"kernels.gpu_spread", 0}, {"software.megatron-core.layer_host_time", 0}}};
  for (const auto& [virtual_stages, expected] : {std::pair{1, 3.0 / 8}, {2, 3.0 / 16}}) {
    const TrainingResult result =
        train(training_scenario(
                  fmt::format(R"("model": {{"vocab": 128}}, "gpus": 4, "sequence_length": 8192, "global_batch": 8,
          "plan": {{"pipeline": 4, "virtual_stages": {}}})",
                              virtual_stages),
                  R"("nodes": 1)"),
              false, &equal_gpus);
    const double work = part(result, "matrix") + part(result, "attention") + part(result, "elementwise");
    CHECK(part(result, "pipeline_bubble") / work == Approx(expected).epsilon(0.03).scale(0));
  }
}

TEST_CASE("ZeRO shards the optimizer, then the gradients, then the weights") {
  // 16 x 12 x 4096² + 2 x 32768 x 4096 = 3.4897e9 parameters, on 8 GPUs. Each has 2 bytes of weight, 4 of gradient and
  // 12 of master copy and moments. A layer has 0.2013e9 and a table 0.1342e9.
  const auto memory = [](int zero, bool fp32_gradients = true) {
    const std::string workload = fmt::format(
        R"("global_batch": 16, "software": {{"base": "megatron-core", "fp32_gradients": {}}}, "plan": {{"zero": {}}})",
        fp32_gradients, zero);
    return train(training_scenario(workload, R"("nodes": 1)"), false, &no_buffers).memory;
  };
  const auto is = [](Bytes bytes, double gigabytes) {
    return bytes.value / 1e9 == Approx(gigabytes).epsilon(0.002).scale(0);
  };
  CHECK(is(memory(0).weights, 2 * 3.4897));
  CHECK(is(memory(0).gradients, 4 * 3.4897));
  CHECK(is(memory(0).optimizer, 12 * 3.4897));
  CHECK(is(memory(1).optimizer, 12 * 3.4897 / 8));
  CHECK(is(memory(1).gradients, 4 * 3.4897));
  // With 2-byte gradients, the optimizer makes a 4-byte copy of its own shard.
  CHECK(is(memory(1, false).gradients, 2 * 3.4897));
  CHECK(is(memory(1, false).optimizer, 16 * 3.4897 / 8));
  // One layer's gradients stand whole; so do two layers' weights and both tables.
  CHECK(is(memory(2).gradients, 4 * (3.4897 / 8 + 0.2013)));
  CHECK(is(memory(3).weights, 2 * (3.4897 / 8 + 2 * 0.2013 + 2 * 0.1342)));
}

TEST_CASE("a job on one GPU has no traffic, and every figure is finite") {
  const TrainingResult result =
      train(training_scenario(R"("gpus": 1, "global_batch": 4, "plan": {})", R"("nodes": 1)"));
  CHECK(result.tiers.empty());
  CHECK(part(result, "data_parallel") + part(result, "tensor_parallel") + part(result, "slowest_gpu") ==
        Approx(0).epsilon(1e-9));
  CHECK((result.mfu > 0.3 && result.mfu < 0.7));
}

TEST_CASE("a tensor group of 16 uses the NICs, and one of 8 is unchanged by the cluster's size") {
  const auto traffic = [](int tensor, int nodes, const char* rate) {
    const std::string workload =
        fmt::format(R"("gpus": {0}, "global_batch": 4, "plan": {{"tensor": {0}, "overlap_tensor": false}})", tensor);
    return part(
        train(training_scenario(workload, fmt::format(R"("nodes": {}, "node": {{"nic_rate": "{}"}})", nodes, rate))),
        "tensor_parallel");
  };
  CHECK(traffic(16, 2, "25 Gb/s") > 3 * traffic(16, 2, "400 Gb/s"));
  CHECK(traffic(8, 2, "25 Gb/s") == Approx(traffic(8, 64, "400 Gb/s")).epsilon(1e-9));
}

TEST_CASE("384 experts over 8 GPUs are 48 on each, and their all-to-all takes time") {
  const auto with = [](int experts) {
    return train(
        training_scenario(fmt::format(R"("model": {{"experts": {{"count": {}, "active": 2, "ffn_hidden": 256}}}},
      "global_batch": 8, "plan": {{"expert": 8}})",
                                      experts),
                          R"("nodes": 1)"));
  };
  // From 1 expert a GPU to 48: 47 x 2 x 4096 x 256 more weights a layer, and the router's 376 x 4096, at 2 bytes.
  CHECK((with(384).memory.weights - with(8).memory.weights).value ==
        Approx(16 * 2 * (47.0 * 2 * 4096 * 256 + 376 * 4096)));
  // 4 calls a layer, each sending 7/8 of 2048 x 2 x 4096 x 2 bytes, take 4.2 ms at NVLink's full 450 GB/s.
  CHECK(part(with(384), "expert_parallel") > 4.17e-3);
}

TEST_CASE("a host that launches each local expert sets the pace of small ones") {
  const Profile slow_host{{{"software.megatron-core.layer_host_time", 2'000},
                           {"software.megatron-core.expert_host_time", 3'000},
                           {"software.megatron-core.local_expert_host_time", 1'000}}};
  const auto step_time = [&](int experts) {
    const std::string workload = fmt::format(R"("model": {{"experts": {{"count": {}, "active": 2, "ffn_hidden": 256}}}},
      "sequence_length": 128, "global_batch": 8, "plan": {{"expert": 8}})",
                                             experts);
    return train(training_scenario(workload, R"("nodes": 1)"), false, &slow_host).step_time.value;
  };
  // 32 more experts a GPU, at 1 ms each in 16 layers.
  CHECK(step_time(512) - step_time(256) == Approx(16 * 32 * 1e-3).epsilon(0.05).scale(0));
}

TEST_CASE("an all-to-all dispatch waits longer only where it crosses the network") {
  const auto added_by_waiting = [](int node_gpus) {
    const Scenario scenario = training_scenario(
        R"("model": {"experts": {"count": 8, "active": 2, "ffn_hidden": 256}}, "global_batch": 8, "plan": {"expert": 8},
           "software": {"base": "megatron-core", "dispatcher": "alltoall"})",
        fmt::format(R"("gpus": 8, "node": {{"gpus": {}}})", node_gpus));
    const Profile brief{{{"software.megatron-core.dispatch_wait", 100}}};
    const Profile slow{{{"software.megatron-core.dispatch_wait", 1'100}}};
    return part(train(scenario, false, &slow), "expert_parallel") -
           part(train(scenario, false, &brief), "expert_parallel");
  };
  CHECK(added_by_waiting(8) == 0);
  // 1 ms more at each of 4 calls in 16 layers.
  CHECK(added_by_waiting(4) == Approx(64e-3).epsilon(0.15).scale(0));
}

TEST_CASE("PyTorch hides the gather of a context behind its own block alone, and so less of it than Megatron") {
  const auto exposed = [](const char* software) {
    const std::string workload = fmt::format(
        R"("software": "{}", "sequence_length": 262144, "global_batch": 1, "plan": {{"context": 4}})", software);
    return part(train(training_scenario(workload, R"("nodes": 4, "node": {"gpus": 1, "nic_rate": "100 Gb/s"})")),
                "context_parallel");
  };
  // A gather brings 3 x 65536 x 2 x 4096 x 2 bytes, in over 0.26 s. One block's forward pass is 35 TFLOP: at most 0.13
  // s under FlashAttention-2, and all four take at least 0.14 s at the datasheet's rate.
  CHECK(exposed("pytorch") > 16 * 0.13);
  CHECK(exposed("megatron-core") < exposed("pytorch"));
}

TEST_CASE("30 layers on 4 stages are all placed, and the heaviest stage sets the memory") {
  const Scenario scenario = training_scenario(
      R"("model": {"layers": 30}, "gpus": 4, "global_batch": 1, "plan": {"pipeline": 4})", R"("nodes": 1)");
  std::vector<int> layers;
  const training::PipelineLayout layout(layers::LayerStack(std::get<TrainingWorkload>(scenario.workload).job.model),
                                        {.pipeline = 4}, 1);
  layers.reserve(layout.chunks.size());
  for (const training::Chunk& chunk : layout.chunks) layers.push_back(chunk.layers());
  CHECK(layers == std::vector{7, 8, 8, 7});
  // 8 layers outweigh 7 and a table.
  CHECK(train(scenario).memory.weights.value == Approx(2 * 8 * 12 * 4096.0 * 4096).epsilon(0.001));
}

TEST_CASE("a batch of 32 on 23 replicas is refused, naming 23 and 46") {
  scenario_tests::check_says(
      scenario_tests::refusal_of(
          [] { train(training_scenario(R"("gpus": 23, "global_batch": 32, "plan": {})", R"("nodes": 3)")); }),
      {"workload.global_batch", "23 or 46"});
}

TEST_CASE("32,768 accumulation steps lie on the line through 32 and 64") {
  const auto time = [](int steps, bool every_rank) {
    const std::string workload =
        fmt::format(R"("global_batch": {}, "plan": {{"tensor": 2, "pipeline": 4}})", 2 * steps);
    return train(training_scenario(workload, R"("nodes": 2)"), every_rank).step_time.value;
  };
  const double each = (time(64, true) - time(32, true)) / 32;
  CHECK(time(32'768, false) == Approx(time(32, true) + each * (32'768 - 32)).epsilon(0.005));
}

TEST_CASE("recomputation trades a forward pass for memory") {
  const auto with = [](const char* recompute) {
    return train(training_scenario(fmt::format(R"("model": {{"vocab": 128}}, "global_batch": 32,
      "plan": {{"micro_batch": 4, "recompute": "{}"}})",
                                               recompute),
                                   R"("nodes": 1)"));
  };
  // Four products for each weight instead of three.
  CHECK(part(with("full"), "matrix") / part(with("none"), "matrix") == Approx(4.0 / 3).epsilon(0.03));
  CHECK(with("full").memory.activations < with("none").memory.activations / 4);
}

TEST_CASE("overlap hides data-parallel traffic, and slows the kernels beside it") {
  const auto with = [](bool overlap) {
    return train(training_scenario(
        fmt::format(R"("global_batch": 128, "plan": {{"micro_batch": 4, "overlap_data": {}}})", overlap),
        R"("nodes": 4)"));
  };
  CHECK(part(with(true), "data_parallel") < part(with(false), "data_parallel") / 2);
  CHECK(part(with(true), "overlap_slowdown") > 0);
  CHECK(part(with(false), "overlap_slowdown") == 0);
}

TEST_CASE("fp8, a power cap, LoRA and uneven routing each move the part that they should") {
  const auto with = [](const std::string& workload, const std::string& cluster = "") {
    return train(
        training_scenario(R"("global_batch": 32, "plan": {"micro_batch": 4})" + workload, R"("nodes": 1)" + cluster),
        false, &no_buffers);
  };
  const TrainingResult plain = with("");
  const TrainingResult narrow = with(R"(, "precision": "fp8")");
  CHECK(part(narrow, "matrix") < 0.65 * part(plain, "matrix"));
  CHECK(part(narrow, "elementwise") > part(plain, "elementwise"));
  CHECK(part(with("", R"(, "node": {"gpu": {"base": "h100-sxm", "power": "400 W"}})"), "matrix") >
        1.15 * part(plain, "matrix"));
  // Frozen weights leave two products of three, and next to no optimizer state.
  const TrainingResult adapted = with(R"(, "lora": {"rank": 8})");
  CHECK(part(adapted, "matrix") < 0.85 * part(plain, "matrix"));
  CHECK(adapted.memory.optimizer < plain.memory.optimizer / 100);

  const auto routed = [](double imbalance) {
    return train(
        training_scenario(fmt::format(R"("model": {{"experts": {{"count": 8, "active": 2, "ffn_hidden": 16384}}}},
      "global_batch": 32, "expert_imbalance": {}, "plan": {{"micro_batch": 4, "expert": 8}})",
                                      imbalance),
                          R"("nodes": 1)"));
  };
  CHECK(part(routed(2), "matrix") > 1.6 * part(routed(1), "matrix"));
}

}  // namespace
}  // namespace rackcast::training_tests
