#include "scenarios/import/model_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// What a config leaves to its model class.
struct ModelFamily {
  std::string_view types;  // values of model_type, between spaces
  bool gated = true;
  bool tied = false;
  Biases biases = Biases::none;
  int norms = 2;
  bool position_table = false;
  int global_every = 0;  // with a window, every such layer still sees everything
  bool vision = false;
};

constexpr std::array model_families = {
    ModelFamily{"llama llama4 mistral ministral ministral3 mixtral qwen3 qwen3_moe qwen3_vl qwen3_vl_moe deepseek "
                "deepseek_v2 deepseek_v3 kimi_k2 dbrx phi3 phimoe olmo olmo2 olmo3 olmoe granite granitemoe "
                "granitemoeshared glm4_moe internlm2 internlm3 stablelm minimax_m2 seed_oss exaone4 baichuan yi"},
    ModelFamily{.types = "qwen2 qwen2_moe qwen2_vl qwen2_5_vl glm", .biases = Biases::qkv},
    ModelFamily{.types = "glm4", .biases = Biases::qkv, .norms = 4},
    ModelFamily{.types = "gpt_oss", .biases = Biases::all, .global_every = 2},
    ModelFamily{.types = "gemma smollm3", .tied = true},
    ModelFamily{.types = "gemma2", .tied = true, .norms = 4, .global_every = 2},
    ModelFamily{.types = "gemma3", .tied = true, .norms = 4, .global_every = 6},
    ModelFamily{.types = "cohere cohere2", .tied = true, .norms = 1, .global_every = 4},
    ModelFamily{.types = "nemotron arcee apertus gptj", .gated = false},
    ModelFamily{.types = "gpt_neox phi", .gated = false, .biases = Biases::all},
    ModelFamily{.types = "falcon refinedweb refinedwebmodel mpt", .gated = false, .tied = true},
    ModelFamily{.types = "bloom starcoder2", .gated = false, .tied = true, .biases = Biases::all},
    ModelFamily{
        .types = "gpt2 gpt_bigcode opt", .gated = false, .tied = true, .biases = Biases::all, .position_table = true},
    ModelFamily{.types = "vit deit dinov2 videomae vivit clip_vision_model siglip_vision_model",
                .gated = false,
                .biases = Biases::all,
                .vision = true},
};

using Spellings = std::initializer_list<std::string_view>;

// One object of a config, whose keys have several spellings and may be null.
class ConfigView {
 public:
  ConfigView(const Json& object, std::string prefix) : object_(object), prefix_(std::move(prefix)) {}

  // `name` may be dotted: "ffn_config.moe_top_k".
  const Json* find(std::string_view name) const {
    const Json* value = &object_;
    while (!name.empty()) {
      const auto member = value->find(std::string(scan::take_until(name, '.')));
      if (member == value->end() || member->is_null()) return nullptr;
      value = &*member;
    }
    return value;
  }

  std::optional<double> number(std::string_view name) const {
    const Json* value = find(name);
    if (value == nullptr) return std::nullopt;
    const auto number = value->is_number() ? value->get<double>() : scan::number(scan::trim(text(name)));
    if (!number || *number < 0 || *number > 1e8) reject(name, "it is not a size", "write a number up to 100 million");
    return number;
  }

  // Zero where no spelling gives more.
  int size(Spellings names) const {
    for (const std::string_view name : names) {
      const double value = number(name).value_or(0);
      if (value != std::floor(value)) reject(name, "it is not a whole number", "write one");
      if (value > 0) return static_cast<int>(value);
    }
    return 0;
  }

  int size_or(Spellings names, double usual) const {
    const int value = size(names);
    if (value == 0 && usual < 1) reject(*names.begin(), "it is missing or zero", "give the model's whole config.json");
    return value > 0 ? value : static_cast<int>(std::min(usual, 1e9));
  }

  int needed(Spellings names) const { return size_or(names, 0); }

  bool flag(std::string_view name, bool usual) const {
    const Json* value = find(name);
    if (value == nullptr) return usual;
    if (!value->is_boolean()) reject(name, "it is not true or false", "write one of them, without quotes");
    return value->get<bool>();
  }

  std::string text(std::string_view name) const {
    const Json* value = find(name);
    return value != nullptr && value->is_string() ? value->get<std::string>() : "";
  }

  const Json::array_t& list(std::string_view name) const {
    static const Json::array_t none;
    const Json* value = find(name);
    return value != nullptr && value->is_array() ? value->get_ref<const Json::array_t&>() : none;
  }

  [[noreturn]] void reject(std::string_view name, std::string problem, std::string remedy) const {
    const Json* value = find(name);
    refuse(prefix_ + std::string(name), value == nullptr ? "" : scan::excerpt(value->dump()), std::move(problem),
           std::move(remedy));
  }

  [[noreturn]] void reject_architecture(std::string_view name, std::string_view type, std::string_view why) const {
    reject(name, fmt::format("the architecture {} is not modelled{}", scan::excerpt(type), why),
           "if a plain transformer is close enough, give it as {\"layers\", \"hidden\", \"heads\", \"ffn_hidden\", "
           "\"vocab\"}");
  }

 private:
  const Json& object_;
  std::string prefix_;
};

// "Qwen3MoeForCausalLM" and "qwen3_moe_text" both give "qwen3moe".
std::string model_type_key(std::string_view type) {
  for (const std::string_view head : {"For", "LMHead"}) type = type.substr(0, type.find(head));
  if (type.ends_with("_text")) type.remove_suffix(5);
  std::string key = scan::lower(type);
  std::erase_if(key, [](char c) { return c == '_' || c == '-'; });
  return key;
}

std::string model_type_of(const ConfigView& config) {
  if (std::string type = config.text("model_type"); !type.empty()) return type;
  const auto& classes = config.list("architectures");
  return !classes.empty() && classes[0].is_string() ? classes[0].get<std::string>() : config.text("_class_name");
}

const ModelFamily& find_model_family(const ConfigView& config, const std::string& type) {
  if (type.empty()) config.reject("model_type", "it is missing", "give the model's whole config.json");
  for (const char* key : {"hybrid_override_pattern", "mamba_d_state", "ssm_cfg", "state_size"}) {
    if (config.find(key) != nullptr) config.reject_architecture(key, type, ": it has state-space layers");
  }
  if (config.find("block_configs") != nullptr) config.reject_architecture("block_configs", type, ": its layers differ");
  if (config.find("index_topk") != nullptr) config.reject_architecture("index_topk", type, ": its attention is sparse");
  if (config.flag("is_encoder_decoder", false) || config.find("cross_attention_layers") != nullptr) {
    config.reject_architecture("model_type", type, ": it has cross-attention");
  }
  for (const Json& layer : config.list("layer_types")) {
    if (layer != "full_attention" && layer != "sliding_attention" && layer != "chunked_attention") {
      config.reject_architecture("layer_types", type, fmt::format(": it has {} layers", scan::excerpt(layer.dump())));
    }
  }
  const std::string key = model_type_key(type);
  for (const ModelFamily& family : model_families) {
    for (const std::string_view known : scan::words(family.types)) {
      if (model_type_key(known) == key) return family;
    }
  }
  config.reject_architecture("model_type", type, "");
}

void read_attention(const ConfigView& config, std::string_view type, Transformer& model) {
  const bool gemma3 = type == "gemma3";  // its configs leave out whatever equals the class's default
  model.heads = config.size_or({"num_attention_heads", "n_head", "n_heads", "num_heads"}, gemma3 ? 8 : 0);
  const bool multi_query = config.flag("multi_query", type == "falcon" || type == "gptbigcode") &&
                           !config.flag("new_decoder_architecture", false) && config.find("n_head_kv") == nullptr;
  model.kv_heads = multi_query
                       ? 1
                       : config.size_or({"num_key_value_heads", "num_kv_heads", "n_head_kv", "attn_config.kv_n_heads"},
                                        gemma3 ? 4 : model.heads);
  if (const int rank = config.size({"kv_lora_rank"})) {
    model.latent_attention = {config.size({"q_lora_rank"}), rank, config.needed({"qk_nope_head_dim"}),
                              config.size({"qk_rope_head_dim"}), config.needed({"v_head_dim"})};
    model.kv_heads = model.heads;
    model.head_dim = model.latent_attention->v_head_dim;
    return;
  }
  const int even_share = model.hidden % model.heads == 0 ? model.hidden / model.heads : 0;
  model.head_dim = config.size_or({"head_dim"}, type.starts_with("gemma") ? 256 : even_share);
}

void read_window(const ConfigView& config, const ModelFamily& family, std::string_view type, Transformer& model) {
  const int tokens = config.size({"sliding_window", "attention_chunk_size"});
  if (tokens == 0 || !config.flag("use_sliding_window", !type.starts_with("qwen"))) return;
  int windowed = model.layers;
  if (const auto& types = config.list("layer_types"); !types.empty()) {
    windowed = 0;
    for (const Json& layer : types) windowed += layer != "full_attention" ? 1 : 0;
  } else if (config.find("max_window_layers") != nullptr) {
    windowed -= config.size({"max_window_layers"});
  } else if (const int every = type == "llama4" ? 4 : family.global_every) {
    windowed -= model.layers / config.size_or({"sliding_window_pattern"}, every);
  }
  if (windowed > 0) model.window = {tokens, std::min(windowed, model.layers)};
}

// The model puts its dense layers first. Where a config interleaves them, only their number carries over.
int count_dense_layers(const ConfigView& config, int layers) {
  const auto& listed = config.list("moe_layer_freq");
  const int first = config.size({"first_k_dense_replace"});
  const int frequency = listed.empty() ? config.size_or({"moe_layer_freq"}, 1) : 1;
  const int step = config.size_or({"decoder_sparse_step", "interleave_moe_layer_step"}, 1);
  std::vector<bool> dense(static_cast<std::size_t>(layers));
  for (int i = 0; i < layers; ++i) {
    dense[i] = i < first || i % frequency != 0 || (i + 1) % step != 0 || (i < std::ssize(listed) && listed[i] == 0);
  }
  for (const Json& layer : config.list("mlp_only_layers")) {
    if (layer.is_number_unsigned() && layer.get<std::size_t>() < dense.size()) dense[layer.get<std::size_t>()] = true;
  }
  return static_cast<int>(std::count(dense.begin(), dense.end(), true));
}

void read_feed_forward(const ConfigView& config, const ModelFamily& family, std::string_view type, Transformer& model) {
  Experts experts;
  experts.count = config.size({"num_local_experts", "num_experts", "n_routed_experts", "ffn_config.moe_num_experts"});
  if (experts.count > 1) {
    experts.active = config.needed(
        {"num_experts_per_tok", "experts_per_token", "num_experts_per_token", "top_k_experts", "ffn_config.moe_top_k"});
    experts.ffn_hidden = config.needed({"moe_intermediate_size", "intermediate_size", "ffn_config.ffn_hidden_size"});
    experts.shared = type == "llama4" ? 1 : config.size({"n_shared_experts", "num_shared_experts"});
    for (const char* key :
         {"shared_expert_intermediate_size", "shared_intermediate_size", "moe_shared_expert_intermediate_size"}) {
      const int width = config.size({key});
      if (width % experts.ffn_hidden != 0) {
        config.reject_architecture(key, type, ": its shared expert is not a whole number of routed ones");
      }
      if (width > 0) experts.shared = width / experts.ffn_hidden;
    }
    experts.dense_layers = count_dense_layers(config, model.layers);
    if (experts.dense_layers < model.layers) model.experts = experts;
  }
  const double ratio = config.number("expansion_ratio").value_or(config.number("mlp_ratio").value_or(4));
  // Where these two are given, intermediate_size is an expert's.
  model.ffn_hidden = config.size({"intermediate_size_mlp", "dense_intermediate_size"});
  if (model.ffn_hidden > 0) return;
  model.ffn_hidden =
      config.size_or({"intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size", "ffn_config.ffn_hidden_size"},
                     family.gated ? experts.ffn_hidden : ratio * model.hidden);
}

void read_patches(const ConfigView& config, Transformer& model) {
  Patches patches;
  patches.image_size = config.size_or({"image_size"}, patches.image_size);
  patches.channels = config.size_or({"num_channels"}, patches.channels);
  patches.frames = config.size_or({"num_frames"}, 1);
  if (const auto& tubelet = config.list("tubelet_size"); tubelet.size() == 3) {
    const Json sides = {{"0", tubelet[0]}, {"1", tubelet[1]}};
    patches.frames_per_patch = ConfigView(sides, "tubelet_size.").needed({"0"});
    patches.patch_size = ConfigView(sides, "tubelet_size.").needed({"1"});
  } else {
    patches.frames_per_patch = config.size_or({"tubelet_size"}, 1);
    patches.patch_size = config.needed({"patch_size"});
  }
  if (std::max({patches.image_size, patches.patch_size, patches.channels, patches.frames, patches.frames_per_patch}) >
      16384) {
    config.reject("image_size", "it, the patches or the frames are beyond 16,384", "give the model's own config.json");
  }
  model.patches = patches;
  model.learned_positions = static_cast<int>(std::min<std::int64_t>(patches.tokens() + 1, 100'000'000));
  const Json* labels = config.find("id2label");
  model.vocab = config.size_or({"num_labels"}, labels != nullptr ? static_cast<double>(labels->size()) : 2);
  if (config.flag("use_swiglu_ffn", false)) {
    model.gated_mlp = true;
    model.ffn_hidden = (model.ffn_hidden / 3 * 2 + 7) / 8 * 8;
  }
}

// The blocks, patch embedding and projectors of a language model's image encoder; biases and norms are left out.
double vision_tower_parameters(const ConfigView& tower, int text_hidden) {
  const double width = tower.size({"embed_dim", "hidden_size"});
  const int stated_inner = tower.size({"intermediate_size"});
  const double inner = stated_inner > 0 ? stated_inner : width * tower.number("mlp_ratio").value_or(4);
  const double matrices = tower.text("hidden_act") == "silu" ? 3 : 2;
  const double blocks = tower.size({"depth", "num_hidden_layers"}) * width * (4 * width + matrices * inner);

  const double patch = tower.size_or({"patch_size"}, 16);
  const double values = 3 * patch * patch * tower.size_or({"temporal_patch_size"}, 1);
  const double grid = std::floor(tower.size({"image_size"}) / patch);
  const double positions = tower.size({"num_position_embeddings"}) + grid * grid;

  const double merge = tower.size({"spatial_merge_size"});
  const double merged = width * merge * merge;
  const double projector = merge > 0 ? merged * (merged + text_hidden) : width * text_hidden;
  const auto projectors = static_cast<double>(1 + tower.list("deepstack_visual_indexes").size());
  return blocks + width * (values + positions) + projectors * projector;
}

// The name on the Hub where the config has it; otherwise its type and size, which hold wherever the file is copied.
std::string name_model(const ConfigView& config, const std::string& type, const Transformer& model) {
  const std::string path = config.text("_name_or_path");
  if (std::ranges::count(path, '/') == 1 && scan::is_letter(path[0]) && path.back() != '/') {
    return scan::excerpt(path.substr(path.find('/') + 1));
  }
  const double count = total_parameters(model);
  if (count < 1e9) return fmt::format("{}-{:.0f}m", scan::excerpt(type), count / 1e6);
  return fmt::format("{}-{:.0f}b", scan::excerpt(type), count / 1e9);
}

Transformer read_model_config(const Json& document) {
  if (!document.is_object()) refuse({}, {}, "it is not a JSON object", "give the model's config.json");
  const ConfigView outer(document, "");
  std::string nest;
  for (const char* key : {"text_config", "llm_config", "language_config"}) {
    if (outer.find(key) != nullptr && outer.find(key)->is_object()) nest = key;
  }
  const ConfigView config(nest.empty() ? document : *outer.find(nest), nest.empty() ? "" : nest + ".");
  const std::string outer_type = model_type_of(outer);
  const std::string written_type = model_type_of(config).empty() ? outer_type : model_type_of(config);
  const ModelFamily& family = find_model_family(config, written_type);
  const std::string type = model_type_key(written_type);

  Transformer model;
  model.layers = config.needed({"num_hidden_layers", "n_layer", "n_layers", "num_layers"});
  if (model.layers > 100'000) config.reject("num_hidden_layers", "it is beyond the limit", "use at most 100,000");
  model.hidden = config.needed({"hidden_size", "n_embd", "n_embed", "d_model"});
  model.gated_mlp = family.gated;
  model.norms_per_layer = family.norms;
  model.biases = family.biases;
  if (config.flag("attention_bias", false) && family.biases == Biases::none) model.biases = Biases::qkv;
  if (config.flag("mlp_bias", false)) model.biases = Biases::all;
  read_attention(config, type, model);
  read_window(config, family, type, model);
  read_feed_forward(config, family, type, model);
  if (family.vision) {
    read_patches(config, model);
  } else {
    model.vocab = config.size_or({"vocab_size"}, type == "gemma3" ? 262'208 : outer.size({"vocab_size"}));
    model.tied_embeddings = config.flag("tie_word_embeddings", outer.flag("tie_word_embeddings", family.tied));
    if (family.position_table) {
      model.learned_positions = config.size({"max_position_embeddings", "n_positions", "n_ctx"});
    }
  }
  if (const Json* tower = outer.find("vision_config")) {
    model.other_parameters = vision_tower_parameters(ConfigView(*tower, "vision_config."), model.hidden);
  }
  if (model.heads % model.kv_heads != 0) {
    config.reject("num_key_value_heads", fmt::format("it does not divide the {} heads", model.heads), "use a divisor");
  }
  check_model(model);
  model.name = name_model(outer, outer_type.empty() ? written_type : outer_type, model);
  return model;
}

}  // namespace

bool is_model_config(const Json& document) {
  const Spellings marks = {"model_type", "architectures", "num_hidden_layers", "n_layer", "text_config", "_class_name"};
  return std::ranges::any_of(marks, [&](std::string_view key) { return document.contains(std::string(key)); });
}

Transformer import_model_config(const Json& config, const std::string& file) {
  try {
    return read_model_config(config);
  } catch (const InputError& error) {
    throw error.in_file(file);
  }
}

}  // namespace rackcast
