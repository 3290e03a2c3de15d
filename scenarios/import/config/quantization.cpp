#include "scenarios/import/config/quantization.hpp"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "scenarios/keys/text.hpp"

namespace rackcast::configs {
namespace {

struct StoredWeights {
  std::optional<WeightFormat> format;  // empty where it is not known
  int group = 0;
};

std::string in_small_letters(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

// A group of -1 is the whole row.
int group_size_of(const ConfigView& settings) {
  for (const char* key : {"group_size", "q_group_size", "weight_block_size", "block_structure"}) {
    const Json* size = settings.find(key);
    if (size != nullptr && size->is_array() && !size->empty()) size = &size->back();
    if (size != nullptr && size->is_number()) return static_cast<int>(std::clamp(size->get<double>(), 0.0, 65'536.0));
  }
  return 0;
}

StoredWeights of_width(int bits, bool floating, int group) {
  if (bits == 8) return {floating ? WeightFormat::fp8 : WeightFormat::int8, group};
  if (bits != 4) return {};
  if (!floating) return {WeightFormat::int4, group};
  return {group == 32 ? WeightFormat::mxfp4 : WeightFormat::fp4};
}

StoredWeights stored_weights(const ConfigView& settings, const std::string& method) {
  const int group = group_size_of(settings);
  // compressed-tensors, and NVIDIA's Model Optimizer since it took that form.
  if (const Json* groups = settings.find("config_groups");
      groups != nullptr && groups->is_object() && !groups->empty()) {
    const Json* weights = ConfigView(groups->front(), "").find("weights");
    if (weights == nullptr) return {};
    const ConfigView scheme(*weights, "quantization_config.config_groups.weights.");
    return of_width(scheme.size({"num_bits"}), scheme.text("type") == "float", group_size_of(scheme));
  }
  if (method == "fp8" || method == "fbgemm_fp8") return {WeightFormat::fp8, group};
  if (method == "mxfp4") return {WeightFormat::mxfp4};
  if (method == "awq" || method == "gptq" || method == "auto-round") {
    return of_width(settings.size({"bits", "w_bit"}), false, group);
  }
  // bitsandbytes keeps a scale for 64 weights, in 32 bits or in 8. These groups come within 5% of its bytes.
  if (settings.is_set("load_in_4bit"))
    return {WeightFormat::int4, settings.is_set("bnb_4bit_use_double_quant") ? 128 : 64};
  if (settings.is_set("load_in_8bit")) return {WeightFormat::int8};
  // Model Optimizer, and AMD's Quark.
  const std::string named =
      in_small_letters(settings.text("quant_algo") + settings.text("global_quant_config.weight.dtype"));
  if (named.starts_with("fp8")) return {WeightFormat::fp8, named == "fp8_pb_wo" ? 128 : 0};
  if (named == "nvfp4") return {WeightFormat::fp4};
  if (named == "fp4") return {WeightFormat::mxfp4};
  if (named.ends_with("_awq")) return {WeightFormat::int4, group};
  return {};
}

// Whether some module that was left unquantized has one of those words in its name. A single numbered layer counts only
// where `least` such entries stand in the list.
bool is_left_out(const ConfigView& settings, Spellings words, int least) {
  int numbered = 0;
  for (const char* key :
       {"modules_to_not_convert", "ignore", "ignored_layers", "exclude", "exclude_modules", "llm_int8_skip_modules"}) {
    for (const Json& entry : settings.list(key)) {
      const std::string name = entry.is_string() ? entry.get<std::string>() : "";
      const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
      if (std::ranges::none_of(words, has) || has("vis") || has("norm") || has("_gate") || has("mtp")) continue;
      if (name.find_first_of("0123456789") == std::string::npos) return true;
      ++numbered;
    }
  }
  return numbered >= least;
}

}  // namespace

std::optional<Quantization> read_quantization(const ConfigView& config, int layers) {
  const Json* object = config.find("quantization_config");
  if (object == nullptr || !object->is_object() || object->empty()) return std::nullopt;
  const ConfigView settings(*object, "quantization_config.");
  const std::string method = in_small_letters(settings.text("quant_method"));
  const StoredWeights stored = stored_weights(settings, method);
  if (!stored.format) return Quantization{.unread = method.empty() ? "unnamed" : scan::excerpt(method)};

  const auto unless_left_out = [&](Spellings words) {
    return is_left_out(settings, words, layers) ? WeightFormat::bf16 : *stored.format;
  };
  // DeepSeek-V4 names its experts' format apart.
  const WeightFormat experts = config.text("expert_dtype") == "fp4" ? WeightFormat::mxfp4 : *stored.format;
  return Quantization{unless_left_out({"self_attn", "linear_attn"}), unless_left_out({"shared_expert"}), experts,
                      stored.group};
}

}  // namespace rackcast::configs
