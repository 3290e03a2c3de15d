// The trainers' rules, and the flags that start a job.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "models/training/launch/command.hpp"
#include "models/training/launch/rules.hpp"
#include "scenarios/study/evaluate.hpp"
#include "tests/scenarios/scenario_helpers.hpp"
#include "tests/scenarios/training/trained.hpp"

namespace rackcast::training_tests {
namespace {

// On 16 GPUs, with 16 layers, 32 heads, 2,048 tokens and a batch of 96 unless `keys` says otherwise.
Scenario launch_case(const std::string& trainer, const std::string& keys, const std::string& gpu = "h100-sxm") {
  Json workload = Json::parse(R"({"global_batch": 96, "plan": {}, "software": {"base": ")" + trainer + R"("}})");
  workload.merge_patch(Json::parse("{" + keys + "}"));
  const std::string text = workload.dump();
  return training_scenario(text.substr(1, text.size() - 2), fmt::format(R"("nodes": 2, "node": {{"gpu": "{}"}})", gpu));
}

std::vector<std::string> objections(const Scenario& scenario) {
  const auto& workload = std::get<TrainingWorkload>(scenario.workload);
  const LaunchRules rules(workload.job.software.base, scenario.cluster.node);
  return rules.warnings(rules.broken(workload.job, complete_plan(workload.plan, workload.job)));
}

std::string launch_text(const Scenario& scenario, std::span<const int> chunk_layers = {}) {
  const auto& workload = std::get<TrainingWorkload>(scenario.workload);
  const auto write = workload.job.software.base == "pytorch" ? torchtitan_launch : megatron_launch;
  const LaunchCommand launch =
      write(workload.job, complete_plan(workload.plan, workload.job), scenario.cluster.node, chunk_layers);
  return fmt::format("{} {} {} {} | {}.", launch.launcher, fmt::join(launch.environment, " "), launch.script,
                     fmt::join(launch.flags, " "), fmt::join(launch.left_out, "; "));
}

const std::string eight_experts = R"("experts": {"count": 8, "active": 2, "ffn_hidden": 4096})";
const std::string routed_model = R"("model": {)" + eight_experts + "}, ";

struct RuleCase {
  std::string trainer;
  std::string keys;    // that break one rule
  std::string remedy;  // laid over them, so that none is broken
  std::string words;   // of the warning
  std::string gpu = "h100-sxm";
};

TEST_CASE("each rule of each trainer tells a plan that breaks it from its neighbour that does not") {
  const std::string core = "megatron-core";
  const std::string deepspeed = "megatron-deepspeed";
  // clang-format off
  const std::vector<RuleCase> cases{
      {core, R"("model": {"hidden": 3072, "heads": 24, "kv_heads": 6}, "plan": {"tensor": 4})", R"("plan": {"tensor": 2})", "multiple or a divisor"},
      {core, R"("sequence_length": 2050, "plan": {"context": 2})", R"("sequence_length": 2052)", "2 x context"},
      {core, R"("software": {"flash_attention": false}, "plan": {"context": 2})", R"("plan": {"context": 1})", "flash_attention"},
      {core, R"("sequence_length": 197, "plan": {"tensor": 4})", R"("plan": {"sequence_parallel": false})", "under sequence_parallel"},
      {core, R"("plan": {"tensor": 2, "sequence_parallel": false, "overlap_tensor": true})", R"("plan": {"overlap_tensor": false})", "overlap_tensor needs"},
      {core, routed_model + R"("plan": {"tensor": 2, "sequence_parallel": false})", R"("plan": {"tensor": 1})", "experts needs sequence_parallel"},
      {core, R"("global_batch": 24, "plan": {"pipeline": 4, "virtual_stages": 2})", R"("global_batch": 32)", "pipeline must divide"},
      {core, R"("model": {"biases": "all", )" + eight_experts + R"(}, "plan": {"tensor": 2, "expert_tensor": 2})", R"("plan": {"expert_tensor": null})", "biases"},
      {core, R"("plan": {"pipeline": 2, "zero": 2})", R"("plan": {"zero": 1})", "ZeRO 2 and 3"},
      {core, routed_model + R"("plan": {"expert": 8, "shard_group": 4})", R"("plan": {"shard_group": 8})", "shard groups"},
      {core, R"("model": {"ffn_hidden": 29568}, "precision": "fp8", "plan": {"tensor": 16})", R"("plan": {"tensor": 8})", "multiples of 16"},
      {core, R"("model": {"kv_heads": 2}, "plan": {"context": 4, "context_exchange": "all-to-all"})", R"("plan": {"context": 2})", "all-to-all"},
      {core, R"("plan": {"pipeline": 2, "schedule": "zero-bubble"})", R"("plan": {"pipeline": 1})", "only schedule"},
      {core, R"("plan": {"zero": 0, "offload": ["optimizer"]})", R"("plan": {"zero": 1})", "ZeRO 1 or more"},
      {core, R"("software": {"optimizer": "muon"}, "plan": {"zero": 3})", R"("plan": {"zero": 1})", "muon"},
      {core, routed_model + R"("plan": {"expert": 2, "pipeline": 2, "overlap_experts": true})", R"("plan": {"virtual_stages": 2})", "needs virtual_stages"},
      {core, routed_model + R"("plan": {"expert": 2, "overlap_experts": true, "recompute": "full"})", R"("plan": {"recompute": "selective"})", "recomputed"},
      {core, R"("software": {"cuda_graphs": "layers"}, "plan": {"recompute": "full"})", R"("software": {"cuda_graphs": "step"})", "cuda_graphs of layers"},
      {core, routed_model + R"("software": {"cuda_graphs": "step", "dispatcher": "deepep"}, "plan": {"expert": 2})", R"("software": {"dispatcher": "hybridep"})", "whole step"},
      {core, routed_model + R"("software": {"dispatcher": "hybridep"}, "plan": {"expert": 2})", R"("software": {"dispatcher": "deepep"})", "hybridep needs", "mi300x"},
      {core, routed_model + R"("software": {"dispatcher": "deepep"}, "plan": {"expert": 2})", R"("software": {"dispatcher": "alltoall"})", "deepep needs", "l40s"},
      {core, R"("precision": "fp8", "software": {"fp8_weights": true, "fp8_scaling": "block"}, "plan": {"offload": ["optimizer"]})", R"("software": {"fp8_scaling": "tensor"})", "block scaling"},
      {core, R"("model": "deepseek-v4-flash", "plan": {"tensor": 2})", R"("plan": {"tensor": 1})", "compressed attention"},
      {"pytorch", R"("model": {"kv_heads": 4}, "plan": {"tensor": 8})", R"("plan": {"tensor": 4})", "key-value heads"},
      {"pytorch", R"("model": {"tied_embeddings": true}, "plan": {"pipeline": 2})", R"("model": {"tied_embeddings": false})", "tied"},
      {"pytorch", R"("sequence_length": 2052, "plan": {"tensor": 2, "context": 2})", R"("plan": {"micro_batch": 2})", "micro-batch's tokens"},
      {"pytorch", routed_model + R"("plan": {"expert": 8, "shard_group": 4})", R"("plan": {"shard_group": 8})", "replicas do not count"},
      {"pytorch", routed_model + R"("plan": {"tensor": 2, "expert": 2, "expert_tensor": 2})", R"("plan": {"expert_tensor": null})", "expert_tensor 1"},
      {"pytorch", R"("plan": {"zero": 1})", R"("plan": {"zero": 2})", "no ZeRO 1"},
      {"pytorch", R"("software": {"compiled": false}, "plan": {"tensor": 2, "overlap_tensor": true})", R"("software": {"compiled": true})", "compiled"},
      {"pytorch", R"("software": {"cuda_graphs": "step"}, "plan": {"pipeline": 2})", R"("software": {"cuda_graphs": "none"})", "cuda_graphs off"},
      {"pytorch", R"("plan": {"pipeline": 2, "schedule": "zero-bubble"})", R"("plan": {"virtual_stages": 2})", "2 or more"},
      {"pytorch", R"("global_batch": 12, "plan": {"pipeline": 4})", R"("global_batch": 16)", "as many micro-batches"},
      // 9 micro-batches on 4 stages make two unequal rounds, and 10 make two of 5.
      {"pytorch", R"("global_batch": 36, "plan": {"pipeline": 4, "virtual_stages": 2})", R"("global_batch": 40)", "rounds"},
      {"pytorch", routed_model + R"("plan": {"expert": 2, "pipeline": 2, "overlap_experts": true})", R"("plan": {"schedule": "dualpipe-v"})", "dualpipe-v"},
      {"pytorch", R"("plan": {"context": 2, "context_exchange": "all-to-all"})", R"("plan": {"context_exchange": "ring"})", "is ring"},
      {"pytorch", R"("plan": {"pipeline": 2, "rank_order": "pipeline-first"})", R"("plan": {"rank_order": "data-first"})", "rank_order"},
      {deepspeed, R"("plan": {"pipeline": 2, "zero": 2})", R"("plan": {"pipeline": 1})", "ZeRO 2 and 3"},
      {deepspeed, R"("plan": {"pipeline": 2, "virtual_stages": 3})", R"("plan": {"virtual_stages": 1})", "no virtual_stages"},
      {deepspeed, R"("model": {"kv_heads": 4}, "plan": {"tensor": 8})", R"("plan": {"tensor": 4})", "key-value heads"},
      {deepspeed, routed_model + R"("plan": {"zero": 3, "tensor": 2})", R"("plan": {"zero": 2})", "under ZeRO 3"},
      {deepspeed, R"("plan": {"context": 2})", R"("plan": {"context_exchange": "all-to-all"})", "is all-to-all"},
      {deepspeed, routed_model + R"("software": {"dispatcher": "deepep"}, "plan": {"expert": 2})", R"("software": {"dispatcher": "alltoall"})", "only dispatcher"},
      {deepspeed, routed_model + R"("plan": {"expert": 2, "overlap_experts": true})", R"("plan": {"overlap_experts": false})", "no overlap_experts"},
      {"llm-foundry", R"("plan": {"pipeline": 2})", R"("plan": {"pipeline": 1})", "no pipeline"},
      {"llm-foundry", R"("plan": {"context": 2})", R"("plan": {"context": 1})", "no context"},
      {"nanotron", R"("plan": {"pipeline": 2, "virtual_stages": 2})", R"("plan": {"virtual_stages": 1})", "no virtual_stages"},
      {"nanotron", R"("plan": {"zero": 2})", R"("plan": {"zero": 1})", "no ZeRO 2"},
      {"megatron-legacy", routed_model + R"("plan": {"expert": 2})", R"("plan": {"expert": 1})", "no expert"},
      {"transformers", R"("plan": {"pipeline": 2})", R"("plan": {"pipeline": 1})", "no pipeline"},
      {"transformers", R"("plan": {"tensor": 2, "zero": 0})", R"("plan": {"zero": 3})", "need ZeRO"}};
  // clang-format on
  for (const RuleCase& one : cases) {
    INFO(one.trainer, ": ", one.keys);
    const std::vector<std::string> said = objections(launch_case(one.trainer, one.keys, one.gpu));
    CHECK(said.size() == 1);
    if (!said.empty()) scenario_tests::check_says(said.front(), {one.trainer, one.words});
    Json mended = Json::parse("{" + one.keys + "}");
    mended.merge_patch(Json::parse("{" + one.remedy + "}"));
    const std::string text = mended.dump();
    CHECK(objections(launch_case(one.trainer, text.substr(1, text.size() - 2), one.gpu)).empty());
  }
}

TEST_CASE("a stated plan that breaks a rule is timed, with a warning") {
  const Result broken = evaluate(launch_case("megatron-core", R"("plan": {"pipeline": 2, "zero": 2})"));
  CHECK(!std::get<TrainingOutcome>(broken.outcome).launchable);
  CHECK(broken.summary.time.value > 0);
  scenario_tests::check_says(fmt::format("{}", fmt::join(broken.warnings, "\n")), {"would not start", "ZeRO 2 and 3"});
  CHECK(std::get<TrainingOutcome>(evaluate(launch_case("megatron-core", R"("plan": {"pipeline": 2})")).outcome)
            .launchable);
}

TEST_CASE("every plan that a search lists starts under its trainer") {
  for (const TrainerEntry& trainer : known_trainers()) {
    for (const std::string& model :
         {std::string(R"("model": {"kv_heads": 2, "tied_embeddings": true}, )"), routed_model}) {
      INFO(trainer.usual.base, " ", model);
      const Scenario scenario = launch_case(trainer.usual.base, model + R"("global_batch": 16, "plan": "auto")");
      const LaunchRules rules(trainer.usual.base, scenario.cluster.node);
      for (const FoundPlan& found : search(scenario, {.keep = 6}).best) CHECK(rules.broken(found.job, found.plan) == 0);
    }
  }
}

TEST_CASE("a search breaks only the rule that its stated keys break") {
  for (const char* keys : {R"("pipeline": 2, "zero": 3)", R"("pipeline": 2, "schedule": "dualpipe-v")"}) {
    const Scenario scenario = launch_case("megatron-core", fmt::format(R"("plan": {{"base": "auto", {}}})", keys));
    const FoundPlan found = search(scenario).best.front();
    const LaunchRules rules("megatron-core", scenario.cluster.node);
    CHECK(rules.warnings(rules.broken(found.job, found.plan)).size() == 1);
  }
}

struct FlagCase {
  std::string keys;
  std::vector<std::string> present, absent{};
  std::string gpu = "h100-sxm";
};

void check_flags(const std::string& trainer, const std::vector<FlagCase>& cases) {
  for (const FlagCase& one : cases) {
    INFO(one.keys);
    const std::string text = launch_text(launch_case(trainer, one.keys, one.gpu));
    scenario_tests::check_says(text, one.present);
    for (const std::string& flag : one.absent)
      CHECK_MESSAGE(text.find(flag) == std::string::npos, flag, " is in: ", text);
  }
}

TEST_CASE("Megatron-LM's flags are those of the job that was timed") {
  // clang-format off
  const std::vector<FlagCase> cases{
      {R"("plan": {"tensor": 2})",
       {"CUDA_DEVICE_MAX_CONNECTIONS=1 pretrain_gpt.py", "--hidden-dropout 0 --attention-dropout 0", "--cross-entropy-loss-fusion"},
       {"--cuda-graph", "--fp8", "--recompute", "--moe"}},
      {R"("plan": {"tensor": 2})", {"--sequence-parallel"}, {"CUDA_DEVICE_MAX_CONNECTIONS"}, "b200"},
      {R"("gpus": 8)", {"torchrun --nnodes 1 --nproc-per-node 8"}},
      // The usual dispatcher on Hopper depends on whether the experts leave their node.
      {R"("model": "qwen3-30b-a3b", "plan": {"expert": 16})", {"--moe-flex-dispatcher-backend deepep"}},
      {R"("model": "qwen3-30b-a3b", "plan": {"expert": 8})", {"--moe-token-dispatcher-type alltoall"}},
      {R"("plan": {"zero": 3})", {"--use-megatron-fsdp", "--ckpt-format fsdp_dtensor"}},
      {R"("software": {"fp32_gradients": true})", {"--bf16"}, {"--grad-reduce-in-bf16"}},
      {R"("software": {"fp32_gradients": false})", {"--grad-reduce-in-bf16"}},
      {R"("plan": {"context": 2, "context_exchange": "all-to-all", "pipeline": 2, "rank_order": "pipeline-first"})",
       {"--cp-comm-type a2a", "--use-tp-pp-dp-mapping"}},
      // 8 layers over 4 chunks.
      {R"("plan": {"pipeline": 2, "virtual_stages": 2, "recompute": "full", "recompute_layers": 8})",
       {"--num-virtual-stages-per-pipeline-rank 2", "--recompute-method block --recompute-num-layers 2"}},
      {routed_model + R"("plan": {"recompute": "selective", "recompute_modules": ["latent_up", "expert_activation", "norms"], "offload": ["optimizer", "activations"]})",
       {"--recompute-modules moe_act layernorm", "--use-precision-aware-optimizer --optimizer-cpu-offload", "--offload-modules expert_fc1 moe_act"}},
      // 14 layers, the embedding and the loss make four stages of four.
      {R"("model": {"layers": 14}, "plan": {"pipeline": 4})", {"--pipeline-model-parallel-layout 'Et*3|t*4|t*4|t*3L'"}},
      {R"("mtp_layers": 1, "plan": {"pipeline": 4})", {"--mtp-num-layers 1", "mL'"}},
      {R"("precision": "fp8", "software": {"fp8_scaling": "block", "fp8_weights": true, "fp8_attention": true})",
       {"--fp8-recipe mxfp8", "--fp8-param-gather", "--fp8-dot-product-attention"}, {}, "b200"},
      {R"("precision": "fp8", "software": {"fp8_scaling": "block", "fp8_weights": false})", {"--fp8-recipe blockwise"}, {"--fp8-param-gather"}},
      {R"("software": {"optimizer": "adam-bf16"})", {"--main-grads-dtype bf16 --exp-avg-dtype bf16 --exp-avg-sq-dtype bf16"}},
      {R"("software": {"optimizer": "muon"})", {"--optimizer dist_muon"}, {"--use-distributed-optimizer"}},
      {routed_model + R"("software": {"dispatcher": "deepep", "cuda_graphs": "layers"}, "plan": {"expert": 8, "overlap_experts": true})",
       {"--moe-token-dispatcher-type flex --moe-flex-dispatcher-backend deepep", "--moe-grouped-gemm", "--moe-permute-fusion",
        "--overlap-moe-expert-parallel-comm", "--cuda-graph-modules attn moe_router moe_preprocess"}},
      {routed_model + R"("software": {"dispatcher": "hybridep", "cuda_graphs": "step"}, "plan": {"expert": 8})",
       {"--cuda-graph-impl full_iteration", "--moe-expert-rank-capacity-factor 1.5"}, {}, "b200"},
      {R"("model": {"experts": {"count": 8, "active": 1, "ffn_hidden": 64}, "layers": 4, "layer_kinds": ["attention+mlp", "attention+experts"]})",
       {"--moe-router-pre-softmax", "--moe-layer-freq '([0]+[1]+[0]+[1])'"}},
      {R"("model": {"layers": 4, "window": {"tokens": 128}, "layer_kinds": ["window+mlp", "attention+mlp"], "qk_norm": true})",
       {"--window-size 127,0 --window-attn-skip-freq '([1]+[0]+[1]+[0])'", "--qk-layernorm"}},
      {R"("model": {"layers": 4, "delta_net": {"key_heads": 16, "value_heads": 32}, "layer_kinds": ["delta_net+mlp", "delta_net+mlp", "delta_net+mlp", "attention+mlp"]})",
       {"--experimental-attention-variant gated_delta_net --linear-attention-freq '([1]*3+[0])'", "--linear-num-value-heads 32"}},
      {R"("model": {"layers": 8, "mamba": {"heads": 64}, "layer_kinds": ["mamba", "mlp", "attention", "experts"], )" + eight_experts + R"(}, "plan": {"pipeline": 2})",
       {"pretrain_hybrid.py", "--hybrid-layer-pattern 'M-*E|M-*E'", "--mamba-num-heads 64"}, {"--num-layers"}},
      {R"("model": "deepseek-v3")", {"--moe-layer-freq '([0]*3+[1]*58)'", "--moe-router-num-groups 8 --moe-router-group-topk 4"}},
      {R"("model": "deepseek-v3.2")", {"--experimental-attention-variant dsa", "--dsa-indexer-topk 2048"}},
      {R"("model": "deepseek-v4-flash")", {"dsv4_hybrid", "--csa-compress-ratios '([0]*2+[4]+[128]", "--num-residual-streams 4"}},
      {R"("model": "nemotron-3-super-120b-a12b")", {"--moe-latent-size 1024", "--position-embedding-type none"}},
      {R"("lora": {"rank": 8}, "plan": {"pipeline": 2, "schedule": "dualpipe-v"})", {"| the pipeline's schedule; the LoRA adapters"}}};
  // clang-format on
  check_flags("megatron-core", cases);
}

TEST_CASE("TorchTitan's flags are those of the job that was timed") {
  const std::string llama = R"("model": "llama-3.1-8b", )";
  // clang-format off
  check_flags("pytorch", {
      // 2 x 2,048 tokens, and 96 x 2,048.
      {llama + R"("plan": {"tensor": 2, "micro_batch": 2, "recompute": "full"})",
       {"--nnodes 2 --nproc-per-node 8", "--module llama3 --config llama3_8b", "--training.max_context_length 2048",
        "per_dp_rank 4096", "per_train_step 196608", "replicate_degree 1", "shard_degree 8", "reshard_after_forward default",
        "tensor_parallel_degree 2", "--compile.enable ", "--training.disable_cuda_graphs", "activation-checkpoint:full | ."},
       {"schedule", "sequence-parallel"}},
      // 8 replicas of 2 context ranks, sharded in groups of 8 ranks.
      {llama + R"("plan": {"context": 2, "shard_group": 8, "zero": 2})",
       {"replicate_degree 2", "shard_degree 4", "reshard_after_forward never", "context_parallel_degree 2", "spmd_types", "| ."}},
      {llama + R"("software": {"cuda_graphs": "step", "compiled": false}, "plan": {"zero": 0})",
       {"replicate_degree 16", "shard_degree 1 ", "--compile.no-enable ", "--training.no-disable-cuda-graphs"}},
      // 32 layers in 16 chunks, with 96 / 4 micro-batches.
      {llama + R"("plan": {"pipeline": 4, "virtual_stages": 4})",
       {"schedule Interleaved1F1B", "num_pp_microbatches 24", "first_stage_less_layers 0", "layers_per_stage 2", "| ."}},
      // 126 layers, the embedding and the loss make 16 chunks of 8.
      {R"("model": "llama-3.1-405b", "plan": {"pipeline": 4, "virtual_stages": 4, "schedule": "zero-bubble"})",
       {"schedule InterleavedZeroBubble", "last_stage_less_layers 1", "layers_per_stage 8", "| products in bf16."}},
      // 34 slots make 34, 17 or 12 chunks, but never 14.
      {llama + R"("plan": {"pipeline": 2, "virtual_stages": 7})", {"module_fqns_per_model_part"}, {"layers_per_stage"}},
      {R"("model": "qwen3-30b-a3b", "precision": "fp8", "plan": {"expert": 8, "pipeline": 2, "schedule": "dualpipe-v"})",
       {"--config qwen3_30b_a3b", "expert_parallel_degree 8", "schedule DualPipeV", "| products in fp8; the DeepEP dispatcher."}},
      {R"("plan": {"tensor": 2, "overlap_tensor": true})", {"--compile.enable_async_tensor_parallel", "YOUR_RECIPE", "| the model."}}});
  // clang-format on
}

TEST_CASE("layers that were dealt to unlike GPUs keep their chunks") {
  const std::vector chunks{5, 11};
  const std::string keys = R"("plan": {"pipeline": 2})";
  scenario_tests::check_says(launch_text(launch_case("megatron-core", keys), chunks), {"'Et*5|t*11L'"});
  scenario_tests::check_says(launch_text(launch_case("pytorch", keys), chunks), {"module_fqns_per_model_part"});
}

}  // namespace
}  // namespace rackcast::training_tests
