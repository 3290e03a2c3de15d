#include <doctest/doctest.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string>

#include "models/layers/layer_stack.hpp"
#include "scenarios/import/model_config.hpp"
#include "scenarios/io/files.hpp"
#include "scenarios/schema/model_keys.hpp"
#include "tests/reading.hpp"

using namespace rackcast;

namespace {

// Its tables and last norm hold 12,864 parameters, attention with its norm 16,448, and a gated feed-forward with its
// norm 24,640.
Transformer four_layer_config(const std::string& keys) {
  const std::string text = R"({"num_hidden_layers": 4, "hidden_size": 64, "num_attention_heads": 4, "head_dim": 16,
      "intermediate_size": 128, "vocab_size": 100, )" +
                           keys + "}";
  return import_model_config(parse_json(text, "config.json"), "config.json");
}

std::string order_of(const Transformer& model) {
  const layers::LayerStack stack(model);
  std::string order;
  for (int layer = 0; layer < stack.layers(); ++layer) {
    for (const layers::Kind* kind : stack.kinds(stack.type_of(layer))) order += fmt::format("{}+", kind->name);
    order.back() = ' ';
  }
  order.pop_back();
  return order;
}

Transformer model_of_keys(const Json& keys) {
  Transformer model;
  read_keys(Json::object({{"model", keys}}), "workload", "", [&](Keys& reader) { declare_model(reader, model); });
  return model;
}

}  // namespace

SAMPLE_CASE("every recent config has its published size, and is the catalog's model of that name") {
  const auto load = [](const std::string& file) {
    return parse_json(read_text(reading::samples(".") + file, mebibytes(1)), file);
  };
  const Json samples = load("expected.json");
  int models = 0;
  for (const auto& [file, sample] : samples.items()) {
    if (!file.starts_with("recent-models/")) continue;
    ++models;
    INFO(std::string(file));
    const Transformer model = import_model_config(load(file), file);
    // Published sizes are rounded: Nemotron-3-Nano's "30B" is 31.6.
    const Json& published = sample.at("expected").at("total_parameters");
    CHECK(total_parameters(model) ==
          reading::near(published, file.find("granite") != std::string::npos ? 1e-12 : 0.055));

    const Transformer listed = model_of_keys(file.substr(14, file.size() - 19));
    CHECK(order_of(listed) == order_of(model));
    CHECK(total_parameters(listed, 1) == total_parameters(model, 1));
    CHECK(training_flops_per_token(listed, 32768) == training_flops_per_token(model, 32768));
    CHECK(kv_bytes_per_token(listed, 2) == kv_bytes_per_token(model, 2));
    // What is written of it reads back whole.
    Transformer written = model;
    const Json keys = write_keys([&](Keys& writer) { declare_model(writer, written); }).at("model");
    CHECK(total_parameters(model_of_keys(keys), 1) == total_parameters(model, 1));
  }
  CHECK(models >= 16);
}

TEST_CASE("a model with listed kinds is cut by its layers alone") {
  CHECK(order_of(model_of_keys({{"base", "nemotron-3-nano-30b-a3b"}, {"layers", 3}})) == "mamba experts mamba");
  CHECK(model_of_keys({{"base", "gemma-3-4b"}, {"layers", 7}}).window.value().layers == 6);
  CHECK_REFUSED(model_of_keys(Json::parse(R"({"base": "gemma-3-4b", "window": {"layers": 3}})")),
                "layer_kinds gives 29 such layers");
}

TEST_CASE("Nemotron-H's layers are one sublayer each, and its config may hold Infinity") {
  const std::string mamba = R"("model_type": "nemotron_h", "mamba_num_heads": 8, "mamba_head_dim": 16, "n_groups": 2,
      "ssm_state_size": 32, "time_step_limit": [0.0, Infinity], "other": [NaN, -Infinity], )";
  const Transformer dense = four_layer_config(mamba + R"("hybrid_override_pattern": "M-M*")");
  CHECK(order_of(dense) == "mamba mlp mamba attention");
  // A Mamba layer: 64 x 392 in, 256 x 5 for the convolution, 128 x 64 out, norms of 64 and 128, and 3 x 8. The
  // feed-forward has no gate.
  CHECK(total_parameters(dense) == 2 * 34'776 + 16'448 + 16'448 + 12'864);

  const Transformer latent = four_layer_config(mamba + R"("layers_block_type": ["mamba", "moe", "attention", "moe"],
      "n_routed_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 32, "moe_latent_size": 16,
      "moe_shared_expert_intermediate_size": 50)");
  // An expert layer: 8 x 2 x 16 x 32, down and up 2 x 64 x 16, the router 512, the shared 2 x 64 x 50, and a norm.
  CHECK(total_parameters(latent) == 34'776 + 2 * 17'216 + 16'448 + 12'864);
  CHECK(latent.mtp_kinds == "attention+experts");

  CHECK_REFUSED(four_layer_config(mamba + R"("hybrid_override_pattern": "M-X*")"), "\"X\" layers");
  CHECK_REFUSED(four_layer_config(mamba + R"("hybrid_override_pattern": "M-")"), "it names 2 of the 4 layers");
  CHECK_REFUSED(four_layer_config(R"("model_type": "llama", "num_key_value_heads": NaN)"), "it is not a size");
  CHECK_REFUSED(parse_json(R"({"workload": {"model_type": 1, "gpus": Infinity}})", "s.json"), "not a finite number");
}

TEST_CASE("each hybrid family places its layers as its model class does") {
  const std::string mamba = R"(, "mamba_n_heads": 8, "mamba_d_head": "auto", "mamba_d_state": 32, "mamba_n_groups": 2)";
  const Transformer granite = four_layer_config(R"("model_type": "granitemoehybrid", "num_local_experts": 0,
      "shared_intermediate_size": 96, "layer_types": ["mamba", "attention", "mamba", "mamba"])" +
                                                mamba);
  CHECK(total_parameters(granite) == 3 * 34'776 + 16'448 + 4 * (3 * 64 * 96 + 64) + 12'864);
  CHECK(order_of(four_layer_config(R"("model_type": "bamba", "attn_layer_indices": [2])" + mamba)) ==
        "mamba+mlp mamba+mlp attention+mlp mamba+mlp");
  CHECK(total_parameters(four_layer_config(R"("model_type": "falcon_h1")" + mamba)) ==
        4 * (34'776 + 16'448 + 24'640) + 12'864);
  CHECK(order_of(four_layer_config(R"("model_type": "jamba", "attn_layer_period": 4, "attn_layer_offset": 0,
      "num_experts": 4, "num_experts_per_tok": 2, "mamba_dt_rank": "auto")")) ==
        "attention+mlp mamba1+experts mamba1+mlp mamba1+experts");

  const Transformer qwen = four_layer_config(R"("model_type": "qwen3_5_text", "linear_num_key_heads": 2,
      "linear_num_value_heads": 4, "linear_key_head_dim": 16, "linear_value_head_dim": 16)");
  CHECK(order_of(qwen) == "delta_net+mlp delta_net+mlp delta_net+mlp attention+mlp");
  // Delta-net: 64 x 200 in, 64 x 64 out, and 600 in vectors. Attention gains a gate of 64 x 64 and two norms of 16.
  CHECK(total_parameters(qwen) == 3 * 17'496 + (16'448 + 4096 + 32) + 4 * 24'640 + 12'864);
}

TEST_CASE("Llama 4 alternates its dense layers, and attends within chunks") {
  const Transformer model = four_layer_config(R"("model_type": "llama4_text", "num_local_experts": 8,
      "num_experts_per_tok": 1, "interleave_moe_layer_step": 2, "attention_chunk_size": 32)");
  CHECK(order_of(model) == "window+mlp window+experts window+mlp attention+experts");
  CHECK(model.window.value().chunked);
}

TEST_CASE("GLM-5 has sparse attention, whose layers may share an indexer") {
  const std::string glm = R"("model_type": "glm_moe_dsa", "kv_lora_rank": 16, "q_lora_rank": 32, "qk_nope_head_dim": 8,
      "qk_rope_head_dim": 4, "v_head_dim": 8, "index_n_heads": 4, "index_head_dim": 16, "index_topk": 8,
      "n_routed_experts": 8, "num_experts_per_tok": 2, "first_k_dense_replace": 1, "n_group": 4, "topk_group": 2)";
  const Transformer model = four_layer_config(glm);
  CHECK(order_of(model) == "sparse+mlp sparse+experts sparse+experts sparse+experts");
  CHECK(model.experts.value().groups.value().visited == 2);
  const Transformer sharing = four_layer_config(glm + R"(, "indexer_types": ["full", "shared", "shared", "full"])");
  // An indexer has 32 x 64, 64 x 16, 64 x 4 and a LayerNorm of 16, and caches 20 bytes.
  CHECK(total_parameters(model) - total_parameters(sharing) == 2 * 3360);
  CHECK(kv_bytes_per_token(sharing, 2).value == 4 * 40 + 2 * 20);
}

TEST_CASE("a known model_type with a key of another architecture is refused") {
  const std::string gemma = R"("model_type": "gemma4_text", "sliding_window": 8, "global_head_dim": 32, )";
  CHECK(order_of(four_layer_config(gemma + R"("num_kv_shared_layers": 0)")) ==
        "window+mlp window+mlp window+mlp attention+mlp");
  CHECK_REFUSED(four_layer_config(gemma + R"("num_kv_shared_layers": 2)"), "share keys and values");
  CHECK_REFUSED(four_layer_config(gemma + R"("hidden_size_per_layer_input": 8)"), "hidden_size_per_layer_input = 8");
  CHECK_REFUSED(four_layer_config(R"("model_type": "deepseek_v3", "index_topk": 8)"), "its attention is sparse");
  CHECK_REFUSED(four_layer_config(R"("model_type": "minimax_m2", "attn_type_list": [1, 0, 1, 1])"), "attn_type_list");
}
