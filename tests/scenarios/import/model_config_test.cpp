#include "scenarios/import/model_config.hpp"

#include <nlohmann/json.hpp>

#include "scenarios/io/files.hpp"
#include "tests/reading.hpp"

using namespace rackcast;

namespace {

Transformer import_config_text(const std::string& keys) {
  return import_model_config(parse_json("{" + keys + "}", "config.json"), "config.json");
}

Transformer import_small_config(const std::string& keys) {
  return import_config_text(R"("num_hidden_layers": 8, "hidden_size": 64, "num_attention_heads": 4,
                               "intermediate_size": 128, "vocab_size": 100, )" +
                            keys);
}

}  // namespace

SAMPLE_CASE("every sample config gives its published parameter counts") {
  const std::string folder = reading::samples("models");
  const auto load = [&](const std::string& file) { return parse_json(read_text(folder + file, mebibytes(1)), file); };
  const Json expected = load("expected.json").at("models");
  CHECK(expected.size() >= 19);
  for (const Json& want : expected) {
    const std::string file = want.at("file");
    CAPTURE(file);
    REQUIRE(is_model_config(load(file)));
    const Transformer model = import_model_config(load(file), file);
    CHECK(total_parameters(model) == reading::near(want.at("total_params"), 1e-3));
    CHECK(active_parameters(model) == reading::near(want.at("active_params"), 1e-3));
    CHECK(kv_values_per_token(model) == want.at("kv_values_per_token").get<double>());
    CHECK(model.tied_embeddings == want.at("tied_embeddings").get<bool>());
  }
}

TEST_CASE("a Llama config counts as its matrices add up") {
  const Transformer model = import_small_config(R"("model_type": "llama", "num_key_value_heads": 2, "head_dim": null)");
  // A layer: q and o 2 x 64 x 64, k and v 2 x 64 x 32, feed-forward 3 x 64 x 128, norms 128: 36,992.
  // Eight of them, two tables of 6,400 and the last norm.
  CHECK(total_parameters(model) == 8 * 36'992 + 12'800 + 64);
  CHECK_FALSE(is_model_config(parse_json(R"({"layers": 8, "hidden": 64})", "f")));
}

TEST_CASE("a Mixtral config counts every expert, and those that a token visits") {
  const Transformer model = import_small_config(
      R"("model_type": "mixtral", "num_key_value_heads": 2, "num_local_experts": 4, "num_experts_per_tok": 2)");
  // A layer: attention 12,288, norms 128 and a router of 4 x 64 make 12,672. An expert has 3 x 64 x 128 = 24,576.
  CHECK(total_parameters(model) == 8 * (12'672 + 4 * 24'576) + 12'800 + 64);
  CHECK(active_parameters(model) == 8 * (12'672 + 2 * 24'576) + 12'800 + 64);
  CHECK(kv_values_per_token(model) == 8 * 2 * 32);
}

TEST_CASE("a DeepSeek config has latent attention, a shared expert and leading dense layers") {
  const Transformer model = import_small_config(R"("model_type": "deepseek_v3", "q_lora_rank": 32, "kv_lora_rank": 16,
      "qk_nope_head_dim": 8, "qk_rope_head_dim": 4, "v_head_dim": 8, "n_routed_experts": 8, "num_experts_per_tok": 2,
      "n_shared_experts": 1, "moe_intermediate_size": 16, "first_k_dense_replace": 3)");
  // Queries: 64 x 32, a norm of 32, and 32 x 4 x 12 make 3,616. Keys and values: 64 x 20, a norm of 16, and
  // 16 x 4 x 16 make 2,320. The output has 32 x 64 and the layer's norms 128: 8,112 in all.
  // Three layers have a feed-forward of 24,576; five have a router of 512 and experts of 3 x 64 x 16 = 3,072.
  const double but_experts = 8 * 8'112 + 3 * 24'576 + 5 * 512 + 12'800 + 64;
  CHECK(total_parameters(model) == but_experts + 5 * (8 + 1) * 3'072);
  CHECK(active_parameters(model) == but_experts + 5 * (2 + 1) * 3'072);
  CHECK(kv_values_per_token(model) == 8 * (16 + 4));
}

TEST_CASE("a GPT-2 config has biases, a table of positions and tied embeddings") {
  const Transformer model = import_config_text(
      R"("model_type": "gpt2", "n_layer": 2, "n_embd": 64, "n_head": 4, "vocab_size": 100, "n_positions": 32)");
  // A layer has 12 x 64^2 in matrices, 9 x 64 in biases and two norms of 2 x 64: 49,984.
  CHECK(total_parameters(model) == 2 * 49'984 + (100 + 32 + 2) * 64);
  CHECK(model.tied_embeddings);
}

TEST_CASE("a family's biases, norms and tying hold where its config is silent") {
  // Qwen2: attention 4 x 64^2, biases on q, k and v 192, feed-forward 24,576 and norms 128 make 41,280.
  CHECK(total_parameters(import_small_config(R"("model_type": "qwen2")")) == 8 * 41'280 + 12'800 + 64);
  // Gemma 2: heads of 32 give attention 4 x 64 x 128; with the feed-forward and four norms, 57,600. One table.
  const Transformer gemma = import_small_config(R"("model_type": "gemma2", "head_dim": 32)");
  CHECK(total_parameters(gemma) == 8 * 57'600 + 6'400 + 64);
  CHECK(gemma.tied_embeddings);
}

TEST_CASE("a vision tower counts in the total alone") {
  const Transformer model = import_config_text(R"("model_type": "qwen3_vl",
      "text_config": {"model_type": "qwen3_vl_text", "num_hidden_layers": 1, "hidden_size": 64,
                      "num_attention_heads": 4, "intermediate_size": 128, "vocab_size": 100},
      "vision_config": {"depth": 2, "hidden_size": 16, "intermediate_size": 32, "patch_size": 4,
                        "spatial_merge_size": 2})");
  // Two blocks of 4 x 16^2 + 2 x 16 x 32, patches of 3 x 4^2 values to 16, and a merger of 64 x 64 twice.
  CHECK(total_parameters(model) - active_parameters(model) == 2 * 2'048 + 768 + 8'192);
}

TEST_CASE("other families spell their sizes otherwise") {
  const Transformer falcon = import_config_text(
      R"("architectures": ["FalconForCausalLM"], "n_layer": 2, "n_embed": 64, "n_head": 4, "vocab_size": 9)");
  CHECK(falcon.kv_heads == 1);
  CHECK(falcon.ffn_hidden == 256);
  CHECK_FALSE(falcon.gated_mlp);

  const Transformer dbrx = import_config_text(R"("model_type": "dbrx", "n_layers": 2, "d_model": 64, "n_heads": 4,
      "vocab_size": 9, "attn_config": {"kv_n_heads": 2},
      "ffn_config": {"moe_num_experts": 16, "moe_top_k": 4, "ffn_hidden_size": 96})");
  CHECK(dbrx.kv_heads == 2);
  CHECK(dbrx.experts.value().active == 4);
  CHECK(dbrx.experts.value().ffn_hidden == 96);

  const Transformer llama4 = import_small_config(R"("model_type": "llama4_text", "intermediate_size_mlp": 256,
      "num_local_experts": 8, "num_experts_per_tok": 1, "interleave_moe_layer_step": 2, "attention_chunk_size": 32)");
  CHECK(llama4.ffn_hidden == 256);
  CHECK(llama4.experts.value().ffn_hidden == 128);
  CHECK(llama4.experts.value().shared == 1);
  CHECK(llama4.experts.value().dense_layers == 4);
  CHECK(llama4.window.value().layers == 6);

  const Transformer qwen = import_small_config(R"("model_type": "qwen2_moe", "num_experts": 8, "num_experts_per_tok": 2,
      "moe_intermediate_size": 16, "shared_expert_intermediate_size": 64, "mlp_only_layers": [0, 5],
      "sliding_window": 32, "use_sliding_window": false)");
  CHECK(qwen.experts.value().shared == 4);
  CHECK(qwen.experts.value().dense_layers == 2);
  CHECK_FALSE(qwen.window.has_value());
}

TEST_CASE("a vision transformer's tokens are its patches") {
  const Transformer video = import_small_config(
      R"("model_type": "videomae", "image_size": 224, "patch_size": 16, "num_frames": 16, "tubelet_size": 2)");
  CHECK(video.patches.value().tokens() == 14 * 14 * 8);
}

TEST_CASE("what is not modelled is refused by name") {
  CHECK_REFUSED(import_small_config(R"("model_type": "rwkv")"), "the architecture rwkv is not modelled");
  CHECK_REFUSED(import_small_config(R"("model_type": "llama", "hybrid_override_pattern": "M-M*")"), "state-space");
  CHECK_REFUSED(import_small_config(R"("model_type": "qwen3", "layer_types": ["linear_attention"])"),
                "linear_attention");
  CHECK_REFUSED(import_small_config(R"("model_type": "llama", "num_key_value_heads": 3)"), "num_key_value_heads = 3");
  CHECK_REFUSED(import_small_config(R"("model_type": "llama", "head_dim": -1)"), "config.json: head_dim = -1");
  CHECK_REFUSED(import_config_text(R"("text_config": {"model_type": "llama"})"), "text_config.num_hidden_layers");
}
