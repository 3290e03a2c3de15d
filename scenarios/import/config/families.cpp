#include "scenarios/import/config/families.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "scenarios/import/config/layers.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::configs {
namespace {

constexpr std::array model_families = {
    ModelFamily{"llama mistral ministral ministral3 mixtral deepseek deepseek_v2 deepseek_v3 kimi_k2 dbrx phi3 phimoe "
                "olmo granite granitemoe granitemoeshared glm4_moe glm4_moe_lite internlm2 internlm3 stablelm "
                "minimax_m2 seed_oss baichuan yi"},
    ModelFamily{.types = "qwen3 qwen3_moe qwen3_vl qwen3_vl_moe olmo2 olmo3 olmoe exaone4 hy_v3", .qk_norm = true},
    ModelFamily{.types = "qwen2 qwen2_moe qwen2_vl qwen2_5_vl glm", .biases = Biases::qkv},
    ModelFamily{.types = "glm4", .biases = Biases::qkv, .norms = 4},
    ModelFamily{.types = "gpt_oss", .biases = Biases::all, .global_every = 2},
    ModelFamily{.types = "gemma smollm3", .tied = true},
    ModelFamily{.types = "gemma2", .tied = true, .norms = 4, .global_every = 2},
    ModelFamily{.types = "gemma3", .tied = true, .norms = 4, .qk_norm = true, .global_every = 6},
    ModelFamily{.types = "cohere cohere2", .tied = true, .norms = 1, .global_every = 4},
    ModelFamily{.types = "nemotron arcee gptj", .gated = false},
    ModelFamily{.types = "apertus", .gated = false, .qk_norm = true},
    ModelFamily{.types = "gpt_neox phi", .gated = false, .biases = Biases::all},
    ModelFamily{.types = "falcon refinedweb refinedwebmodel mpt", .gated = false, .tied = true},
    ModelFamily{.types = "bloom starcoder2", .gated = false, .tied = true, .biases = Biases::all},
    ModelFamily{
        .types = "gpt2 gpt_bigcode opt", .gated = false, .tied = true, .biases = Biases::all, .position_table = true},
    ModelFamily{.types = "vit deit dinov2 videomae vivit clip_vision_model siglip_vision_model",
                .gated = false,
                .biases = Biases::all,
                .vision = true},
    ModelFamily{.types = "llama4", .global_every = 4, .read_layers = read_llama4},
    ModelFamily{.types = "gemma4",
                .tied = true,
                .norms = 4,
                .qk_norm = true,
                .global_every = 6,
                .read_layers = read_gemma4,
                .honours = "global_head_dim attention_k_eq_v enable_moe_block"},
    ModelFamily{
        .types = "mimo_v2_flash", .read_layers = read_mimo, .honours = "hybrid_layer_pattern swa_num_key_value_heads"},
    ModelFamily{.types = "deepseek_v32 glm_moe_dsa", .read_layers = read_sparse, .honours = "index_topk"},
    ModelFamily{
        .types = "deepseek_v4", .read_layers = read_deepseek_v4, .honours = "index_topk compress_ratios hc_mult"},
    ModelFamily{.types = "qwen3_next qwen3_5 qwen3_5_moe",
                .qk_norm = true,
                .read_layers = read_qwen3_next,
                .honours = "linear_num_value_heads full_attention_interval attn_output_gate"},
    ModelFamily{.types = "nemotron_h",
                .gated = false,
                .read_layers = read_nemotron_h,
                .honours = "hybrid_override_pattern layers_block_type ssm_state_size mamba_d_state moe_latent_size"},
    ModelFamily{
        .types = "granitemoehybrid", .read_layers = read_granite_hybrid, .honours = "mamba_d_state layers_block_type"},
    ModelFamily{.types = "bamba", .read_layers = read_bamba, .honours = "mamba_d_state"},
    ModelFamily{.types = "falcon_h1", .read_layers = read_falcon_h1, .honours = "mamba_d_state"},
    ModelFamily{.types = "jamba", .read_layers = read_jamba, .honours = "mamba_d_state"},
};

// Keys that change the architecture. A config that sets one is read only by a family that honours it.
struct ArchitectureMark {
  std::string_view keys;
  std::string_view why;
};

constexpr std::array architecture_marks = {
    ArchitectureMark{"hybrid_override_pattern layers_block_type mamba_d_state ssm_cfg state_size ssm_state_size",
                     "it has state-space layers"},
    ArchitectureMark{"linear_num_value_heads linear_attn_config full_attention_interval", "it has linear attention"},
    ArchitectureMark{"block_configs per_layer_config hybrid_layer_pattern swa_num_key_value_heads global_head_dim "
                     "num_attention_heads_per_layer",
                     "its layers differ in shape"},
    ArchitectureMark{"index_topk sparse_attention_config", "its attention is sparse"},
    ArchitectureMark{"compress_ratios", "its attention is compressed"},
    ArchitectureMark{"attn_output_gate", "its attention has a gate"},
    ArchitectureMark{"attention_k_eq_v", "its keys are its values"},
    ArchitectureMark{"hc_mult altup_num_inputs", "it has several residual streams"},
    ArchitectureMark{"enable_moe_block", "it has experts beside its feed-forwards"},
    ArchitectureMark{"moe_latent_size", "its experts are latent"},
    ArchitectureMark{"zero_expert_num", "some of its experts do no work"},
    ArchitectureMark{"hidden_size_per_layer_input engram_layer_ids", "its layers have embeddings of their own"},
    ArchitectureMark{"num_kv_shared_layers use_cla kv_source_layer_ids", "its layers share keys and values"},
    ArchitectureMark{"is_encoder_decoder cross_attention_layers add_cross_attention", "it has cross-attention"},
};

void refuse_other_architectures(const ConfigView& config, const std::string& type, std::string_view honoured) {
  const auto honours = scan::words(honoured);
  for (const ArchitectureMark& mark : architecture_marks) {
    for (const std::string_view key : scan::words(mark.keys)) {
      if (!config.is_set(key) || std::ranges::count(honours, key) > 0) continue;
      config.reject_architecture(key, type, fmt::format(" with this key: {}", mark.why));
    }
  }
  if (config.is_set("use_bidirectional_attention") && config.text("use_bidirectional_attention") != "vision") {
    config.reject_architecture("use_bidirectional_attention", type, " with this key: its text attends both ways");
  }
}

}  // namespace

std::string model_type_key(std::string_view type) {
  for (const std::string_view head : {"For", "LMHead"}) type = type.substr(0, type.find(head));
  if (type.ends_with("_text")) type.remove_suffix(5);
  std::string key = scan::lower(type);
  std::erase_if(key, [](char c) { return c == '_' || c == '-'; });
  return key;
}

const ModelFamily& find_model_family(const ConfigView& config, const std::string& type) {
  if (type.empty()) config.reject("model_type", "it is missing", "give the model's whole config.json");
  const std::string key = model_type_key(type);
  for (const ModelFamily& family : model_families) {
    for (const std::string_view known : scan::words(family.types)) {
      if (model_type_key(known) != key) continue;
      refuse_other_architectures(config, type, family.honours);
      return family;
    }
  }
  config.reject_architecture("model_type", type, "");
}

}  // namespace rackcast::configs
