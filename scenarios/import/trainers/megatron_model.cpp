// A model from Megatron-LM's arguments, with the names of Primus's fork beside them.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "scenarios/import/config/layers.hpp"
#include "scenarios/import/trainers/model_names.hpp"
#include "scenarios/import/trainers/readers.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast::trainers {
namespace {

constexpr int most_megatron_layers = 10'000;

class MegatronModel {
 public:
  explicit MegatronModel(Draft& job) : job_(job) {}

  // Without its vocabulary. Throws InputError where the sizes make no model.
  Transformer read() {
    model_.layers = job_.count("num_layers");
    model_.hidden = job_.count("hidden_size");
    model_.heads = job_.count("num_attention_heads");
    const std::string pattern = hybrid_pattern();
    if (!pattern.empty()) model_.layers = static_cast<int>(std::min(pattern.find('/'), pattern.size()));
    if (model_.layers < 1 || model_.layers > most_megatron_layers || model_.hidden < 1 || model_.heads < 1) {
      refuse({}, {}, "the layers, the hidden size and the heads must each be stated, and above 0", {});
    }
    read_widths();
    read_attention();
    read_experts();
    read_recurrent_shapes();
    std::vector<std::string> kinds = pattern.empty() ? usual_kinds() : hybrid_kinds(pattern);
    configs::settle_layers(model_, std::move(kinds));
    return model_;
  }

 private:
  std::string hybrid_pattern() {
    const Setting* found = job_.find("hybrid_layer_pattern hybrid_override_pattern");
    if (found == nullptr && job_.on("lfm_layer_types")) refuse({}, {}, "its convolution layers are not modelled", {});
    const bool mamba =
        job_.any_on("is_hybrid_model hybrid_attention_ratio") || scan::contains(job_.text("spec"), "mamba");
    std::string pattern = found != nullptr ? found->value : mamba ? pattern_of_ratios() : "";
    std::erase(pattern, '|');
    return pattern;
  }

  // Megatron spaces the attention layers evenly, and then the feed-forwards among the rest.
  std::string pattern_of_ratios() {
    const int layers = std::clamp(job_.count("num_layers"), 0, most_megatron_layers + 1);
    const auto share = [&](const char* name) {
      return static_cast<int>(std::nearbyint(layers * std::clamp(job_.number(name), 0.0, 1.0)));
    };
    const int attention = share("hybrid_attention_ratio"), rest = layers - attention, feeds = share("hybrid_mlp_ratio");
    if (feeds > rest) refuse({}, {}, "its shares of attention and feed-forward layers add up to more than 1", {});
    std::string pattern;
    for (int at = 0; at < rest; ++at) pattern += (at + 1) * feeds / rest > at * feeds / rest ? '-' : 'M';
    for (int nth = attention; nth > 0; --nth) pattern.insert(nth * rest / (attention + 1), 1, '*');
    return pattern;
  }

  void read_widths() {
    model_.gated_mlp = job_.any_on("swiglu glu_activation quick_geglu geglu");
    // Megatron narrows a gated feed-forward to two thirds, so that it has as many weights.
    const int usual = job_.on("swiglu") ? model_.hidden * 8 / 3 / 64 * 64 : 4 * model_.hidden;
    model_.ffn_hidden = job_.count("ffn_hidden_size", usual);
    model_.tied_embeddings = !job_.on("untie_embeddings_and_output_weights");
    model_.biases = job_.on("add_bias_linear", true) ? Biases::all
                    : job_.on("add_qkv_bias")        ? Biases::qkv
                                                     : Biases::none;
    const std::string positions =
        job_.on("use_rotary_position_embeddings") ? "rope" : job_.text("position_embedding_type");
    const bool table =
        (positions.empty() && !job_.settings().contains("position_embedding_type")) || positions.ends_with("absolute");
    if (table && !job_.on("no_position_embedding")) model_.learned_positions = job_.count("max_position_embeddings");
    // "none" reads as no value.
    model_.rotary = table || !positions.empty();
    if (job_.any_on("enable_hyper_connections hc_mult")) {
      model_.residual_streams = job_.count("num_residual_streams hc_mult", 4);
    }
  }

  void read_attention() {
    const std::string variant = job_.text("experimental_attention_variant linear_attention_type");
    if (!is_one_of(variant, "gated_delta_net dsa dsv4_hybrid") && !variant.empty()) {
      refuse({}, {}, fmt::format("the attention variant {} is not modelled", scan::excerpt(variant)), {});
    }
    // Megatron-DeepSpeed's key-value heads need no switch.
    model_.kv_heads = job_.on("group_query_attention") ? job_.count("num_query_groups", 1)
                                                       : job_.count("num_key_value_heads", model_.heads);
    model_.head_dim = job_.count("kv_channels", std::max(1, model_.hidden / model_.heads));
    model_.gated_attention = job_.on("attention_output_gate");
    ratios_ = listed("csa_compress_ratios compress_ratios");
    if (variant == "dsv4_hybrid" || !ratios_.empty()) {
      read_compressed_attention(variant.empty());
    } else if (job_.on("multi_latent_attention")) {
      model_.kv_heads = model_.heads;
      model_.latent_attention = {job_.count("q_lora_rank"), job_.count("kv_lora_rank", 32),
                                 job_.count("qk_head_dim", 128), job_.count("qk_pos_emb_head_dim", 64),
                                 job_.count("v_head_dim", 128)};
    } else {
      model_.qk_norm = job_.any_on("qk_layernorm");
    }
    if (variant == "dsa" || model_.compressed_attention) {
      model_.indexer = {job_.count("dsa_indexer_n_heads index_n_heads", 64),
                        job_.count("dsa_indexer_head_dim index_head_dim", 128),
                        job_.count("dsa_indexer_topk index_topk")};
    }
    if (const auto sides = job_.items("window_size"); !sides.empty() && !model_.window) {
      // Megatron counts the tokens before the query's own.
      const auto before = std::clamp<std::int64_t>(scan::integer(sides[0]).value_or(-1), -1, 1 << 30);
      if (before >= 0) model_.window = AttentionWindow{static_cast<int>(before) + 1};
    }
    if (variant == "gated_delta_net") linear_ = marked("linear_attention_freq", false);
  }

  void read_compressed_attention(bool of_primus) {
    if (std::ssize(ratios_) < model_.layers) refuse({}, {}, "the compression ratios do not cover every layer", {});
    model_.kv_heads = 1;
    if (!of_primus) model_.head_dim = job_.count("v_head_dim", 128);
    model_.window = AttentionWindow{job_.count("csa_window_size attn_sliding_window", 128)};
    model_.compressed_attention = {job_.count("q_lora_rank"), job_.count("qk_pos_emb_head_dim", 64),
                                   job_.count("o_groups", 8), job_.count("o_lora_rank", 1024)};
    // Only the layers that pool by 4 have an indexer.
    int coarse = 0;
    for (const int ratio : ratios_) {
      if (ratio <= 1 || ratio == model_.compressed_attention->sparse_ratio) continue;
      if (coarse != 0 && ratio != coarse) refuse({}, {}, "its layers have more than two compression ratios", {});
      coarse = model_.compressed_attention->ratio = ratio;
    }
  }

  void read_experts() {
    const int count = job_.count("num_experts");
    if (count <= 1) return;
    Experts experts{count, job_.count("moe_router_topk topk", job_.on("deepspeed") ? 1 : 2),
                    job_.count("moe_ffn_hidden_size", model_.ffn_hidden)};
    if (const int shared = job_.count("moe_shared_expert_intermediate_size"); shared > 0 && experts.ffn_hidden > 0) {
      const bool whole = shared % experts.ffn_hidden == 0;
      experts.shared = whole ? shared / experts.ffn_hidden : 1;
      experts.shared_ffn_hidden = whole ? 0 : shared;
    }
    experts.latent = job_.count("moe_latent_size");
    if (const int visited = job_.count("moe_router_group_topk"); visited > 0) {
      experts.groups = ExpertGroups{job_.count("moe_router_num_groups", 1), visited};
    }
    model_.experts = experts;
  }

  void read_recurrent_shapes() {
    const int head_dim = std::max(1, job_.count("mamba_head_dim", 64));
    model_.mamba = Mamba2{job_.count("mamba_num_heads", 2 * model_.hidden / head_dim), head_dim,
                          job_.count("mamba_state_dim", 128), job_.count("mamba_num_groups", 8)};
    model_.delta_net = DeltaNet{job_.count("linear_num_key_heads", 16), job_.count("linear_num_value_heads", 32),
                                job_.count("linear_key_head_dim", 128), job_.count("linear_value_head_dim", 128),
                                job_.count("linear_conv_kernel_dim", 4)};
  }

  std::vector<int> listed(std::string_view names) {
    const std::string text = job_.text(names);
    std::vector<int> list = number_list(text);
    if (list.empty() && !text.empty()) {
      refuse({}, {}, fmt::format("{} is not a list of numbers that can be read", scan::excerpt(text)), {});
    }
    return list;
  }

  // A list with a mark for each layer; or a period, which marks its `first` layer alone, or else all but its last.
  std::vector<int> marked(std::string_view name, bool first) {
    if (const std::string text = job_.text(name); !text.empty() && !scan::integer(text)) {
      std::vector<int> marks = listed(name);
      if (std::ssize(marks) < model_.layers) refuse({}, {}, fmt::format("{} does not cover every layer", name), {});
      return marks;
    }
    const int period = job_.count(name);
    std::vector<int> marks(model_.layers, 1);
    for (int layer = 0; layer < model_.layers && period > 0; ++layer) {
      marks[layer] = (first ? layer % period == 0 : (layer + 1) % period != 0) ? 1 : 0;
    }
    return marks;
  }

  std::string attention_kind(int layer, bool windowed) const {
    if (model_.compressed_attention) {
      const int ratio = ratios_[layer];
      return ratio <= 1 ? "compressed_window" : ratio == 4 ? "compressed_sparse" : "compressed";
    }
    if (!linear_.empty() && linear_[layer] != 0) return "delta_net";
    if (windowed && model_.window) return model_.latent_attention ? "latent_window" : "window";
    return model_.indexer ? "sparse" : model_.latent_attention ? "latent" : "attention";
  }

  std::vector<std::string> usual_kinds() {
    std::vector<int> routed = marked("moe_layer_freq", true);
    // Megatron-DeepSpeed gives experts to the last layer of each interval.
    if (const int interval = job_.count("expert_interval", job_.on("deepspeed") ? 2 : 0); interval > 0) {
      for (int layer = 0; layer < model_.layers; ++layer) routed[layer] = (layer + 1) % interval == 0 ? 1 : 0;
    }
    const std::vector<int> windowed = marked("window_attn_skip_freq", false);
    const auto kinds_of = [&](int layer, int like) {
      return attention_kind(layer, windowed[like] != 0) + (model_.experts && routed[like] != 0 ? "+experts" : "+mlp");
    };
    std::vector<std::string> kinds;
    kinds.reserve(model_.layers);
    for (int layer = 0; layer < model_.layers; ++layer) kinds.push_back(kinds_of(layer, layer));
    if (std::ssize(ratios_) > model_.layers) model_.mtp_kinds = kinds_of(model_.layers, model_.layers - 1);
    return kinds;
  }

  std::string hybrid_kind(char symbol) const {
    switch (symbol) {
      case 'M':
        return "mamba";
      case 'G':
        return "delta_net";
      case 'D':
        return "sparse";
      case 'E':
        return "experts";
      case '-':
        return "mlp";
      case '*':
        return model_.latent_attention ? "latent" : model_.window ? "window" : "attention";
      default:
        refuse({}, {}, fmt::format("the hybrid's layer {} is not modelled", scan::excerpt({&symbol, 1})), {});
    }
  }

  // After a slash come the layers of each depth of multi-token prediction.
  std::vector<std::string> hybrid_kinds(std::string_view pattern) {
    std::vector<std::string> kinds;
    for (const char symbol : scan::take_until(pattern, '/')) kinds.push_back(hybrid_kind(symbol));
    const Setting* own = job_.find("mtp_hybrid_override_pattern");
    for (const char symbol : own != nullptr ? std::string_view(own->value) : scan::take_until(pattern, '/')) {
      model_.mtp_kinds += (model_.mtp_kinds.empty() ? "" : "+") + hybrid_kind(symbol);
    }
    return kinds;
  }

  Draft& job_;
  Transformer model_;
  std::vector<int> ratios_, linear_;
};

// Stated; or the tokenizer's; or that of the config.json or of the catalog's model with these very sizes.
Json megatron_vocabulary(Draft& job, const Transformer& shapes, const std::optional<Transformer>& config) {
  static const std::map<std::string, int> tokenizer_sizes{
      {"gpt2bpetokenizer", 50257}, {"llama2tokenizer", 32000}, {"llama3tokenizer", 128256}};
  if (const int stated = job.count("vocab_size padded_vocab_size vocab_after_padding pad_vocab_size_to"); stated > 0) {
    return stated;
  }
  if (config) {
    job.value("job.model_config");
    return config->vocab;
  }
  for (const char* name : {"tokenizer_type", "tokenizer_model", "tokenizer_name_or_path", "named_model"}) {
    const Setting* found = find_setting(job.settings(), name);
    if (found == nullptr) continue;
    const std::string type = scan::lower(found->value);
    const CatalogEntry* entry = find_named_model(type);
    const int size = entry != nullptr                 ? model_from_keys(entry->name).vocab
                     : tokenizer_sizes.contains(type) ? tokenizer_sizes.at(type)
                                                      : 0;
    if (size == 0) continue;
    job.note({found->value, found->place, found->written});
    return size;
  }
  // A file of merges is for GPT-2's tokenizer, which is the default.
  if (const Setting* merges = find_setting(job.settings(), "merge_file");
      merges != nullptr && !job.has("tokenizer_type")) {
    job.note({"", merges->place, merges->written, {}, Statement::derived});
    return tokenizer_sizes.at("gpt2bpetokenizer");
  }
  const CatalogEntry* like = find_shaped_model(shapes);
  if (like == nullptr) return nullptr;
  job.note({"", job.find("hidden_size")->place, fmt::format("the sizes of {}", like->name), {}, Statement::hinted});
  return model_from_keys(like->name).vocab;
}

}  // namespace

void read_megatron_model(Draft& job) {
  if (!states_megatron_model(job.settings())) {
    decide_named_model(job, [&] {
      Json changes = Json::object();
      if (job.has("num_layers")) changes["layers"] = job.count("num_layers", 1);
      if (job.has("num_experts")) changes["experts"]["count"] = job.count("num_experts", 1);
      return changes;
    });
    return;
  }
  const std::optional<Transformer> config = std::exchange(job.model, std::nullopt);
  std::optional<Transformer> shapes;
  job.decide("job.shapes", [&]() -> Json {
    try {
      shapes = MegatronModel(job).read();
      shapes->vocab = 1;
      shapes = model_from_keys(keys_of_model(*shapes));
    } catch (const InputError& error) {
      shapes.reset();
      job.doubt((error.fault().key.empty() ? "" : error.fault().key + ": ") + error.fault().problem);
    }
    return true;
  });
  if (!shapes || job.is_asked("job.shapes")) {
    job.model = config;
    job.decide("model", [&] {
      job.value(config ? "job.model_config" : "job.shapes");
      return config ? keys_of_model(*config) : Json();
    });
    return;
  }
  job.decide("job.vocab", [&] { return megatron_vocabulary(job, *shapes, config); });
  shapes->vocab = std::clamp(job.size("job.vocab", 0), 0, 1 << 24);
  const CatalogEntry* like = shapes->vocab > 0 ? find_shaped_model(*shapes) : nullptr;
  shapes->name = job.has("logged") ? "logged model" : like != nullptr ? like->name : "stated model";
  job.decide("model", [&] {
    job.value("job.shapes");
    Json keys = keys_of_model(*shapes);
    if (shapes->vocab == 0) keys.erase("vocab");
    return keys;
  });
  if (shapes->vocab == 0) {
    job.decide("model.vocab", [&] {
      job.value("job.vocab");
      job.note({"", job.settings().at("hidden_size").place, "",
                "the tokenizer's size is not stated; give the model's config.json too"});
      return Json();
    });
    return;
  }
  job.model = shapes;
  if (find_setting(job.settings(), "vocab_size padded_vocab_size vocab_after_padding pad_vocab_size_to") == nullptr &&
      !config) {
    job.warn(fmt::format("the vocabulary is not stated, and is taken as the {} tokens that are usual for {}",
                         shapes->vocab, like != nullptr ? like->name : "that tokenizer"));
  }
  if (config &&
      std::abs(total_parameters(*shapes) / (total_parameters(*config) - config->other_parameters) - 1) > 0.02) {
    job.warn(
        fmt::format("the stated sizes make {:.3g} billion parameters and the config.json {:.3g}; the stated ones count",
                    total_parameters(*shapes) / 1e9, total_parameters(*config) / 1e9));
  }
}

}  // namespace rackcast::trainers
