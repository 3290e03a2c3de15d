// The trainers' own files, alone and together, and their logs.

#include <fmt/format.h>

#include "calibrate/fit/evidence.hpp"
#include "scenarios/import/trainers/model_names.hpp"
#include "scenarios/schema/scenario.hpp"
#include "tests/calibrate/jobs/job_helpers.hpp"

namespace rackcast::job_tests {
namespace {

Json fixture_json(const std::string& name) { return inspection_json(job_fixture(name)); }

std::string logged_arguments(const std::string& more) {
  std::string log;
  const std::vector<std::string> items = trainers::list_items(
      more +
      " num_layers 4 hidden_size 1024 ffn_hidden_size 4096 num_attention_heads 8 vocab_size 1000 seq_length 64 "
      "micro_batch_size 1 global_batch_size 8 bf16 true add_bias_linear false position_embedding_type rope "
      "use_legacy_models false hidden_dropout 0.0 tensor_model_parallel_size 1 world_size 8");
  for (std::size_t at = 0; at + 1 < items.size(); at += 2)
    log += fmt::format("  {} ........ {}\n", items[at], items[at + 1]);
  return log;
}

std::string megatron_steps() {
  std::string log;
  for (int step = 1; step <= 8; ++step)
    log += fmt::format("iteration {}/ 8 | elapsed time per iteration (ms): 500.0 |\n", step);
  return log;
}

std::string titan_log(const std::string& lines) {
  std::string log = lines;
  for (int step = 1; step <= 8; ++step)
    log += fmt::format("2026-01-01 10:00:0{0},000 - root - INFO - step: {0} loss: 9 tps: 10\n", step);
  return log;
}

Evidence evidence_of(const std::string& log, const std::string& model) {
  const Json scenario = Json::parse(
      R"({"cluster": {"nodes": 1, "node": "dgx-h100"}, "workload": {"model": )" + model +
      R"(, "sequence_length": 64, "global_batch": 8, "plan": {"recompute": "selective", "recompute_modules": ["mlp"]}}})");
  return gather_evidence({"run.log"}, read_scenario(scenario), memory_files({{"run.log", log + megatron_steps()}}));
}

Json sample_job(const std::string& name) { return inspection_json(inspect(reading::samples("jobs") + name)); }

// Where each key of the samples' expected values lies in what `inspect` gives.
const std::map<std::string, std::string> sample_paths{{"sequence_length", "/workload/sequence_length"},
                                                      {"global_batch", "/workload/global_batch"},
                                                      {"gpus", "/gpus"},
                                                      {"nodes", "/nodes"},
                                                      {"lora_rank", "/workload/lora/rank"},
                                                      {"compiled", "/workload/software/compiled"},
                                                      {"prompt_tokens", "/workload/prompt_tokens"},
                                                      {"response_tokens", "/workload/response_tokens"},
                                                      {"mini_batch", "/workload/train_batch"},
                                                      {"rollout_tensor", "/workload/rollout/plan/tensor"},
                                                      {"precision", "/workload/precision"}};

void check_sample_value(const Json& found, const std::string& key, Json value) {
  const bool rl = found.at("workload").at("kind") == "rl";
  std::string path = sample_paths.contains(key) ? sample_paths.at(key) : "/workload/plan/" + key;
  if (rl && key == "sequence_length") path = "/workload/max_tokens";
  if (rl && key == "global_batch") path = "/workload/responses";
  if (key == "cpu_offload") {
    path = "/workload/plan/offload/0";
    value = "optimizer";
  }
  const Json::json_pointer pointer(path);
  const Json own = found.contains(pointer) ? found.at(pointer) : Json();
  const std::string words = value.is_string() ? value.get<std::string>() : "";
  if (key == "step_time_s") {
    CHECK(found.value(key, 0.0) == reading::near(value.is_null() ? 0 : value.get<double>(), 1e-3));
  } else if (words.ends_with(" x GPUs")) {
    CHECK_MENTIONS(question_on(found, "workload.global_batch"), "it is " + words.substr(0, 1) + " sequences for each");
  } else if (words == "not stated") {
    CHECK(own == "full");  // LLaMA-Factory's default
  } else {
    const Json wanted = words == "auto" ? Json() : words.empty() ? value : Json(words.substr(0, words.find(' ')));
    CHECK_MESSAGE(own.dump() == wanted.dump(), key);
  }
}

}  // namespace

TEST_CASE("each trainer's file gives its job") {
  // 2 copies x 4 shards x tensor 2 are 16 GPUs, and 8 replicas of 2 sequences.
  check_workload(fixture_json("torchtitan.toml"), R"("gpus": 16, "model": "llama-3.1-8b", "global_batch": 16,
      "software": {"base": "pytorch", "compiled": true},
      "plan": {"tensor": 2, "data": 8, "zero": 3, "shard_group": 4, "micro_batch": 2, "recompute": "full"})");
  check_workload(fixture_json("nemo.yaml"), R"("gpus": 16, "global_batch": 128, "software": {"fp32_gradients": false},
      "model": {"ffn_hidden": 8192, "learned_positions": 4096, "vocab": 50257, "gated_mlp": false},
      "plan": {"tensor": 2, "data": 8, "zero": 1, "recompute": "selective"})");
  check_workload(fixture_json("bridge.yaml"), R"("model": "qwen3-30b-a3b", "precision": "fp8",
      "software": {"dispatcher": "hybridep", "fp8_scaling": "block"}, "plan": {"expert": 8, "zero": null})");
  check_workload(fixture_json("automodel.yaml"), R"("model": "llama-3.2-1b", "sequence_length": 4096,
      "lora": {"rank": 16, "targets": "all"}, "plan": {"tensor": 2, "micro_batch": 4, "zero": 3, "recompute": "full"})");
  // Its DeepSpeed file is found beside it.
  check_workload(fixture_json("axolotl.yaml"), R"("model": "qwen2.5-7b", "lora": {"rank": 32, "targets": "attention"},
      "plan": {"zero": 2, "offload": ["optimizer"], "overlap_data": true})");
  check_workload(job_json("base_model: gpt2\nmicro_batch_size: 1\ndeepspeed:\n  zero_optimization:\n    stage: 3\n"),
                 R"("plan": {"zero": 3})");
  check_workload(
      job_json(
          "language_model:\n  num_layers: 2\n  hidden_size: 96\n  num_attention_heads: 4\n  activation_func: swiglu\n"),
      R"("model": {"gated_mlp": true})");
  const Json factory = fixture_json("llamafactory.yaml");
  check_workload(
      factory,
      R"("precision": "fp16", "lora": {"rank": 8, "quantized_base": true}, "plan": {"zero": 0, "recompute": "full"})");
  CHECK_MENTIONS(factory.at("warnings").dump(), "stage dpo");
  // 128 prompts x 8; 6,144 tokens are two packs of 2,048 + 1,024.
  check_workload(fixture_json("verl.sh"), R"("kind": "rl", "gpus": 16, "model": "qwen3-8b", "responses": 1024,
      "train_batch": 256, "max_tokens": 3072, "reference": true, "plan": {"micro_batch": 2, "zero": 3},
      "rollout": {"software": {"base": "sglang"}, "plan": {"tensor": 2}})");
}

TEST_CASE("each trainer's job is a scenario as it stands") {
  for (const char* name : {"megatron.sbatch", "torchtitan.toml", "nemo.yaml", "bridge.yaml", "automodel.yaml",
                           "axolotl.yaml", "llamafactory.yaml", "verl.sh"}) {
    const Inspection file = job_fixture(name);
    const Json workload = stated_workload(job_statements({&file, 1}, 32));
    CHECK_MESSAGE(reading::refusal([&] {
                    const Scenario scenario =
                        read_scenario(Json{{"workload", workload}, {"cluster", {{"nodes", 4}, {"node", "dgx-h100"}}}});
                    if (const auto* job = std::get_if<TrainingWorkload>(&scenario.workload))
                      complete_plan(job->plan, job->job);
                  }) == "",
                  name);
  }
}

TEST_CASE("several files describe one job, and their disagreements are said") {
  const std::vector<Inspection> tuning{job_fixture("accelerate.yaml"), job_fixture("axolotl.yaml")};
  const Statements joined = job_statements(tuning, 64);
  // 2 sequences x 4 accumulations x the 16 GPUs that are stated.
  check_keys(stated_workload(joined), Json::parse(R"({"gpus": 16, "global_batch": 128, "plan": {"zero": 2}})"));
  CHECK_MENTIONS(joined.warnings.at(0),
                 "workload.plan.zero is 3 in tests/fixtures/trainers/accelerate.yaml:4, but 2 in");
  check_keys(stated_workload(job_statements({&tuning[1], 1}, 64)),
             Json::parse(R"({"gpus": null, "global_batch": 512})"));

  const std::vector<Inspection> run{inspect_text(logged_arguments("") + megatron_steps(), "run.log"),
                                    job_fixture("megatron.sbatch")};
  const Statements logged = job_statements(run, 0);
  check_keys(stated_workload(logged),
             Json::parse(R"({"gpus": 8, "precision": "bf16", "plan": {"tensor": 1, "recompute": "none"}})"));
  CHECK(stated_value(logged, "cluster.node.gpu") == "h100-sxm");
  CHECK_MENTIONS(Json(logged.warnings).dump(),
                 "workload.plan.tensor is 2 in tests/fixtures/trainers/megatron.sbatch:21");
  CHECK_MENTIONS(Json(logged.warnings).dump(), "a model of 8.03 billion parameters");
}

TEST_CASE("a name is a catalog's model only where it truly is, and a config.json supplies any other") {
  const auto named = [](const char* name) {
    const CatalogEntry* entry = trainers::find_named_model(name);
    return entry == nullptr ? "" : entry->name;
  };
  CHECK(named("unsloth/Meta-Llama-3.1-8B-Instruct-bnb-4bit") == "llama-3.1-8b");
  CHECK(named("/hub/models--Qwen--Qwen3-32B/snapshots/9216db") == "qwen3-32b");
  CHECK(named("mistralai/Mistral-7B-v0.3").empty());  // its vocabulary is larger
  CHECK(named("Qwen/Qwen2.5-VL-7B-Instruct").empty());
  CHECK(named("models/Qwen3-8B/pruned").empty());

  const std::string job = "base_model: models/mine\nsequence_len: 64\nmicro_batch_size: 1\n";
  const std::string config =
      R"({"model_type": "llama", "num_hidden_layers": 3, "hidden_size": 64, "num_attention_heads": 4,
                                 "intermediate_size": 128, "vocab_size": 100})";
  CHECK_MENTIONS(question_on(job_json(job), "workload.model"), "models/mine is not in the catalog");
  check_workload(job_json(job, {{"models/mine/config.json", config}}), R"("model": {"layers": 3})");
  const std::vector<Inspection> both{inspect_text(job, "job"), inspect_text(config, "config.json")};
  CHECK(stated_value(job_statements(both, 1), "workload.model").at("layers") == 3);
}

TEST_CASE("the models that job files often name have their published sizes") {
  // Billions, as their cards on the Hub give them; Qwen3's two smallest without the copy of their tied table.
  for (const auto& [name, billions] : {std::pair{"qwen3-0.6b", 0.596},
                                       {"qwen3-1.7b", 1.72},
                                       {"qwen3-4b", 4.02},
                                       {"qwen3-8b", 8.19},
                                       {"qwen3-14b", 14.77},
                                       {"qwen3-32b", 32.8},
                                       {"qwen2.5-0.5b", 0.494},
                                       {"qwen2.5-1.5b", 1.54},
                                       {"qwen2.5-3b", 3.09},
                                       {"qwen2.5-14b", 14.8},
                                       {"qwen2.5-32b", 32.8},
                                       {"llama-3.2-1b", 1.24},
                                       {"llama-3.2-3b", 3.21},
                                       {"deepseek-llm-7b", 6.91},
                                       {"deepseek-v2-lite", 15.7}}) {
    CHECK_MESSAGE(total_parameters(trainers::model_from_keys(name)) / 1e9 == reading::near(billions, 0.004),
                  std::string(name));
  }
}

TEST_CASE("block recomputation counts the layers of each chunk") {
  const auto with = [](int layers) {
    return job_json(logged_arguments(fmt::format(
        "pipeline_model_parallel_size 2 recompute_granularity full recompute_method block recompute_num_layers {}",
        layers)));
  };
  check_workload(with(0), R"("plan": {"recompute": "none", "recompute_layers": null})");
  check_workload(with(1), R"("plan": {"recompute": "full", "recompute_layers": 2})");
  check_workload(with(2), R"("plan": {"recompute": "full", "recompute_layers": null})");
  CHECK(with(0).at("kind") == "job_file");  // a log without steps
}

TEST_CASE("a list that has lost lines gives what it states, and no default") {
  const Json found = job_json(
      "  hidden_size ..... 512\n  num_attention_heads ..... 8\n  num_layers ..... 2\n"
      "  tensor_model_parallel_size ..... 2\n  vocab_size ..... 100\n----- end of arguments -----");
  check_workload(found,
                 R"("model": {"layers": 2}, "precision": null, "plan": {"tensor": 2, "zero": null, "pipeline": null})");
}

TEST_CASE("a log's list of expert layers is read whole, and its count of parameters is checked") {
  const std::string experts =
      logged_arguments(
          "num_experts 4 moe_grouped_gemm true expert_model_parallel_size 2 moe_token_dispatcher_type alltoall") +
      "  moe_layer_freq ..... [0, 1, 1, 1]\n";
  // A layer has 4 x 1024^2 in attention, and 8 x 1024^2 in a feed-forward. Rank 0 has 1 + 3 x 2 of those:
  // 72 x 1024^2 + 1000 x 1024 = 76.5 million.
  const std::string counted = " > number of parameters on (tensor, pipeline) model parallel rank (0, 0): ";
  const Json agreed = job_json(experts + counted + "76540000\n" + megatron_steps());
  check_workload(agreed, R"("model": {"experts": {"count": 4, "dense_layers": 1}})");
  CHECK(agreed.at("warnings").empty());
  CHECK_MENTIONS(job_json(experts + counted + "99000000\n" + megatron_steps()).at("warnings").dump(),
                 "it trained another model");
}

TEST_CASE("calibrating never fits another model in silence") {
  const std::string same_size = R"({"layers": 4, "hidden": 1024, "heads": 8, "ffn_hidden": 4096, "vocab": 1000})";
  const std::string unknown = logged_arguments("experimental_attention_variant novel");
  CHECK_REFUSED(evidence_of(unknown, "\"gpt2\""), "the log trained another model, of 4 layers and width 1024");
  CHECK_MENTIONS(Json(evidence_of(unknown, same_size).warnings).dump(), "fitted as the scenario's");
  // The same depth and width, but with experts.
  const Evidence routed = evidence_of(logged_arguments("num_experts 4"), same_size);
  const auto& replayed = std::get<TrainingWorkload>(std::get<Scenario>(routed.measurements.at(0).run).workload);
  CHECK(replayed.job.model.experts.value().count == 4);
  CHECK(replayed.job.software.fp32_gradients == true);
  CHECK(replayed.plan.recompute_modules.value.empty());
}

TEST_CASE("torchtitan's mesh is read in each of its spellings") {
  const auto meshed = [](const std::string& mesh) {
    return job_json(titan_log("x - root - INFO - Building " + mesh + "\n"));
  };
  check_workload(meshed("1-D device mesh with ['dp_shard'], [16]"), R"("gpus": 16, "plan": {"data": 16, "zero": 3})");
  check_workload(meshed("2-D device mesh with ['dp', 'tp'], [8, 4]"),
                 R"("gpus": 32, "plan": {"data": 8, "tensor": 4})");
  check_workload(meshed("1-D device mesh with ['dp_replicate'], [4]"), R"("gpus": 4, "plan": {"zero": 0})");
  check_workload(meshed("4-D device mesh with ['pp', 'dp_replicate', 'dp_shard', 'cp'], [2, 3, 4, 2]"),
                 R"("gpus": 48, "plan": {"pipeline": 2, "data": 12, "context": 2, "shard_group": 8})");
  check_workload(meshed("2-D device mesh with ['dp_shard_mod_ep', 'dp_shard_in_ep'], [2, 8]"),
                 R"("gpus": 16, "plan": {"expert": 8})");
  check_workload(meshed("device mesh with parallelism: pp=1, dp_replicate=1, dp_shard=4, cp=1, tp=2, ep=8, etp=1"),
                 R"("gpus": 8, "plan": {"tensor": 2, "expert": 8})");
  const Json resized = job_json(titan_log("x - root - INFO - Model llama3 8B size: 2,000,000,000 total parameters\n"));
  CHECK_MENTIONS(resized.at("warnings").dump(),
                 "the log counts 2 billion parameters, but the model as it was read has 8.03");
}

TEST_CASE("torchtitan's older options, and its every-Nth-layer recomputation") {
  check_workload(
      job_json("[model]\nname = 'llama3'\nflavor = '70B'\n[training]\nbatch_size = 16\ncompile = true\n"
               "tensor_parallel_degree = 8\ndata_parallel_degree = 2\n[experimental]\npipeline_parallel_degree = 4\n"
               "pipeline_parallel_schedule = 'interleaved_1f1b'\npipeline_parallel_microbatches = 8\n"
               "[activation_checkpoint]\nmode = 'selective'\nselective_ac_option = '4'\n[float8]\nenable_float8_linear "
               "= true\n"),
      R"("gpus": 64, "global_batch": 32, "precision": "fp8", "software": {"compiled": true},
                    "plan": {"pipeline": 4, "virtual_stages": 2, "micro_batch": 2, "recompute": "full", "recompute_layers": 20})");
}

SAMPLE_CASE("every sample job file gives its expected values") {
  const Json expected =
      parse_json(system_files()->read_text(reading::samples(".") + "expected.json", mebibytes(1)), "expected");
  // Billions of parameters, as published or as the log counts them. V4's log counts only its first rank's.
  const std::map<std::string, double> sizes{{"torchtitan-llama3-70b.toml", 70.6},
                                            {"torchtitan-deepseek-v3.toml", 671},
                                            {"nemo-llama3.1-70b.yaml", 70.6},
                                            {"megatron-bridge-override.yaml", 79.7},
                                            {"automodel-deepseek-v3.yaml", 671},
                                            {"megatron-mixtral-args.yaml", 46.7},
                                            {"axolotl-qlora-70b.yaml", 70.6},
                                            {"llamafactory-lora-ds3.yaml", 4.02},
                                            {"llamafactory-megatron-moe.yaml", 30.5},
                                            {"verl-ppo.yaml", 6.91},
                                            {"megatron-log-deepseek-v2-lite.log", 15.82},
                                            {"megatron-log-b200-2-nodes.log", 6.8606},
                                            {"megatron-arguments-only.txt", 6.8606}};
  int files = 0;
  for (const auto& [path, entry] : expected.get_ref<const Json::object_t&>()) {
    if (!path.starts_with("jobs/")) continue;
    const std::string name = path.substr(5);
    CAPTURE(name);
    ++files;
    const Json found = sample_job(name);
    for (const auto& [key, value] : entry.at("expected").get_ref<const Json::object_t&>()) {
      // One log's GPU is known only from the path that it was published under.
      if (key != "model" && key != "remark" && key != "gpu") check_sample_value(found, key, value);
    }
    CHECK(found.at("workload").contains("model") == !entry.at("expected").at("model").is_null());
    if (!sizes.contains(name)) continue;
    CHECK(total_parameters(trainers::model_from_keys(found.at("workload").at("model"))) / 1e9 ==
          reading::near(sizes.at(name), 0.002));
  }
  CHECK(files == 17);
  const Json proxy = sample_job("megatron-log-deepseek-v4-proxy.log");
  check_workload(
      proxy,
      R"("model": {"compressed_attention": {"q_lora_rank": 1024, "output_rank": 1024}, "experts": {"count": 8}})");
  CHECK_MENTIONS(proxy.at("warnings").dump(), "first rank's tensors agrees");
}

}  // namespace rackcast::job_tests
