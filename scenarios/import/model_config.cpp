#include "scenarios/import/model_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/import/config/layers.hpp"
#include "scenarios/import/config/quantization.hpp"
#include "scenarios/import/config/vision.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

using configs::ConfigView;

std::string model_type_of(const ConfigView& config) {
  if (std::string type = config.text("model_type"); !type.empty()) return type;
  const auto& classes = config.list("architectures");
  return !classes.empty() && classes[0].is_string() ? classes[0].get<std::string>() : config.text("_class_name");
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
  const configs::ModelFamily& family = configs::find_model_family(config, written_type);
  const std::string type = configs::model_type_key(written_type);

  configs::Reading reading{config, family, type};
  Transformer& model = reading.model;
  const configs::Spellings depth = {"num_hidden_layers", "n_layer", "n_layers", "num_layers"};
  model.layers = type == "nemotronh" ? config.size(depth) : config.needed(depth);
  if (model.layers > configs::most_layers) {
    config.reject("num_hidden_layers", "it is beyond the limit", "use at most 100,000");
  }
  model.hidden = config.needed({"hidden_size", "n_embd", "n_embed", "d_model"});
  model.gated_mlp = family.gated;
  model.norms_per_layer = family.norms;
  model.biases = family.biases;
  if (config.flag("attention_bias", false) && family.biases == Biases::none) model.biases = Biases::qkv;
  if (config.flag("mlp_bias", false)) model.biases = Biases::all;
  (family.read_layers != nullptr ? family.read_layers : configs::read_plain_layers)(reading);
  configs::settle_layers(reading);
  if (family.vision) {
    configs::read_patches(config, model);
  } else {
    model.vocab = config.size_or({"vocab_size"}, type == "gemma3" ? 262'208 : outer.size({"vocab_size"}));
    model.tied_embeddings = config.flag("tie_word_embeddings", outer.flag("tie_word_embeddings", family.tied));
    if (family.position_table) {
      model.learned_positions = config.size({"max_position_embeddings", "n_positions", "n_ctx"});
    }
  }
  if (const Json* tower = outer.find("vision_config")) {
    model.other_parameters = configs::vision_tower_parameters(ConfigView(*tower, "vision_config."), model.hidden);
  }
  if (model.heads % model.kv_heads != 0) {
    config.reject("num_key_value_heads", fmt::format("it does not divide the {} heads", model.heads), "use a divisor");
  }
  model.quantization = configs::read_quantization(outer.is_set("quantization_config") ? outer : config, model.layers);
  check_model(model);
  model.name = name_model(outer, outer_type.empty() ? written_type : outer_type, model);
  return model;
}

}  // namespace

bool is_model_config(const Json& document) {
  const configs::Spellings marks = {"model_type", "architectures", "num_hidden_layers",
                                    "n_layer",    "text_config",   "_class_name"};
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
