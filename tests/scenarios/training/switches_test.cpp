#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "tests/scenarios/training/trained.hpp"

namespace rackcast::training_tests {
namespace {

constexpr const char* dense_job =
    R"({"workload": {"model": "llama-3.1-8b", "sequence_length": 8192, "global_batch": 32, "precision": "fp8",
                     "software": {"base": "megatron-core"}, "plan": {"tensor": 2, "pipeline": 2}},
        "cluster": {"nodes": 2, "node": {"gpu": "b200"}}})";
constexpr const char* expert_job =
    R"({"workload": {"model": "qwen3-30b-a3b", "sequence_length": 4096, "global_batch": 512,
                     "software": {"base": "megatron-core", "dispatcher": "alltoall"},
                     "plan": {"expert": 16, "micro_batch": 2}},
        "cluster": {"nodes": 2, "node": {"gpu": "h100-sxm"}}})";
constexpr const char* fine_tune =
    R"({"workload": {"model": "llama-3.1-8b", "sequence_length": 512, "global_batch": 4, "lora": {"rank": 16},
                     "software": {"base": "transformers"}, "plan": {}},
        "cluster": {"nodes": 1, "node": {"gpu": "h100-sxm", "gpus": 1}}})";

TrainingResult with(const char* job, const std::string& workload_keys, const std::string& gpu = {}) {
  Json json = Json::parse(job);
  json["workload"].merge_patch(Json::parse("{" + workload_keys + "}"));
  if (!gpu.empty()) json["cluster"]["node"]["gpu"] = gpu;
  return train(read_scenario(json));
}

enum Change { less, same, more, any };

Change change_of(double before, double after) { return after < before ? less : (after > before ? more : same); }

}  // namespace

TEST_CASE("each switch moves the step's time and its memory the way that it should") {
  struct Case {
    const char* job;
    const char* keys;
    Change time, memory;
  };
  for (const Case& one : std::initializer_list<Case>{
           {dense_job, R"("software": {"cuda_graphs": "layers"})", less, same},
           {dense_job, R"("software": {"cuda_graphs": "step"})", less, same},
           {dense_job, R"("software": {"fp8_attention": true})", less, less},
           {dense_job, R"("software": {"fp8_weights": false})", more, more},
           {dense_job, R"("software": {"fp8_scaling": "block"})", more, same},
           {dense_job, R"("software": {"fp32_gradients": true})", more, more},
           {dense_job, R"("software": {"optimizer": "adam-bf16"})", less, less},
           {dense_job, R"("software": {"optimizer": "muon"})", more, less},
           {dense_job, R"("plan": {"schedule": "zero-bubble"})", less, any},
           {dense_job, R"("plan": {"recompute": "full", "recompute_layers": 8})", more, less},
           {dense_job, R"("plan": {"recompute": "selective", "recompute_modules": ["mlp"]})", more, less},
           {dense_job, R"("plan": {"offload": ["optimizer"]})", more, less},
           {dense_job, R"("plan": {"offload": ["activations"]})", more, less},
           {dense_job, R"("mtp_layers": 1)", more, any},
           {dense_job, R"("model": {"base": "llama-3.1-8b", "qk_norm": true})", more, more},
           {expert_job, R"("software": {"dispatcher": "deepep"})", less, same},
           {expert_job, R"("software": {"dispatcher": "hybridep"})", less, same},
           {expert_job, R"("plan": {"overlap_experts": true})", less, same},
           {expert_job, R"("expert_routing": "learned")", more, more},
           {fine_tune, R"("software": {"host_speed": 0.5})", more, same},
           {fine_tune, R"("lora": {"targets": "qkv"})", less, less},
           {fine_tune, R"("lora": {"quantized_base": true})", more, less}}) {
    const std::string keys = one.keys;
    CAPTURE(keys);
    const TrainingResult before = with(one.job, "");
    const TrainingResult after = with(one.job, keys);
    CHECK(change_of(before.step_time.value, after.step_time.value) == one.time);
    if (one.memory != any) CHECK(change_of(before.memory.peak().value, after.memory.peak().value) == one.memory);
  }
}

TEST_CASE("under pipeline-first a replica's sends stay in the node, and its gradients cross the network") {
  const auto on_slow_nics = [](const std::string& order) {
    return train(training_scenario(
        R"("global_batch": 32, "plan": {"tensor": 2, "pipeline": 2, "overlap_data": false, "rank_order": ")" + order +
            R"("})",
        R"("nodes": 2, "node": {"gpu": "h100-sxm", "nic_rate": "25 Gb/s"})"));
  };
  const TrainingResult usual = on_slow_nics("data-first");
  const TrainingResult turned = on_slow_nics("pipeline-first");
  CHECK(part(turned, "pipeline_sends") < part(usual, "pipeline_sends") / 5);
  CHECK(part(turned, "data_parallel") > part(usual, "data_parallel") * 5);
}

TEST_CASE("a GB300 takes 4 to 14% less time than a GB200, as measured runs do") {
  const std::string graphed = R"("software": {"cuda_graphs": "step"})";
  const double saved = 1 - with(dense_job, graphed, "gb300").step_time / with(dense_job, graphed, "gb200").step_time;
  CHECK(saved > 0.04);
  CHECK(saved < 0.14);
}

}  // namespace rackcast::training_tests
