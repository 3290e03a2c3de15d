#include "models/layers/layer_order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <set>

#include "models/layers/layer_stack.hpp"
#include "sim/error.hpp"

namespace rackcast::layers {
namespace {

[[noreturn]] void refuse_kinds(std::string_view key, std::string_view value, std::string problem, std::string remedy) {
  refuse(fmt::format("workload.model.{}", key), value.empty() ? "" : fmt::format("\"{:.60}\"", value),
         std::move(problem), std::move(remedy));
}

bool lists_key(std::string_view keys, std::string_view key) {
  return fmt::format(" {} ", keys).find(fmt::format(" {} ", key)) != std::string::npos;
}

bool reads_key(const Kind& kind, std::string_view key) {
  return lists_key(kind.needs, key) || lists_key(kind.honours, key);
}

template <class Test>
std::string kind_names(Test test, std::string_view between) {
  std::vector<std::string_view> names;
  for (const Kind* kind : all_kinds()) {
    if (test(*kind)) names.push_back(kind->name);
  }
  return fmt::format("{}", fmt::join(names, between));
}

struct OptionalKey {
  std::string_view name;
  bool given;
};

// The keys that only some kinds read.
std::vector<OptionalKey> optional_keys(const Transformer& model) {
  const AttentionWindow window = model.window.value_or(AttentionWindow{});
  return {{"experts", model.experts.has_value()},
          {"latent_attention", model.latent_attention.has_value()},
          {"window", model.window.has_value()},
          {"indexer", model.indexer.has_value()},
          {"compressed_attention", model.compressed_attention.has_value()},
          {"mamba", model.mamba.has_value()},
          {"mamba1", model.mamba1.has_value()},
          {"delta_net", model.delta_net.has_value()},
          {"qk_norm", model.qk_norm},
          {"gated_attention", model.gated_attention},
          {"rotary", !model.rotary},
          {"v_head_dim", model.v_head_dim > 0},
          {"keys_as_values", model.keys_as_values},
          {"window.heads", window.heads > 0},
          {"window.kv_heads", window.kv_heads > 0},
          {"window.head_dim", window.head_dim > 0},
          {"window.v_head_dim", window.v_head_dim > 0},
          {"window.rotary", window.rotary.has_value()}};
}

// A layer of a model without `layer_kinds`.
std::string usual_layer(const Transformer& model, bool windowed, bool routed) {
  std::string mixer = model.indexer ? "sparse" : model.latent_attention ? "latent" : "attention";
  if (windowed) mixer = model.latent_attention ? "latent_window" : "window";
  return mixer + (routed ? "+experts" : "+mlp");
}

// Also those that lie beyond `layers`, so that cutting a model leaves none of its keys unused.
std::set<LayerType> named_types(const Transformer& model) {
  std::set<LayerType> types;
  for (const std::string& text : model.layer_kinds) types.insert(read_layer_type(text));
  if (model.layer_kinds.empty()) {
    types = {read_layer_type(usual_layer(model, false, false)),
             read_layer_type(usual_layer(model, model.window.has_value(), model.experts.has_value()))};
  }
  // One type is kept for multi-token prediction.
  if (std::ssize(types) >= LayerStack::most_types) {
    refuse_kinds("layer_kinds", "", fmt::format("it has {} different layers", types.size()),
                 fmt::format("use at most {}", LayerStack::most_types - 1));
  }
  if (!model.mtp_kinds.empty()) types.insert(read_layer_type(model.mtp_kinds, "mtp_kinds"));
  return types;
}

LayerType named_kinds(const Transformer& model) {
  LayerType kinds;
  for (const LayerType& type : named_types(model)) kinds.insert(kinds.end(), type.begin(), type.end());
  return kinds;
}

bool any_reads_key(const LayerType& kinds, std::string_view key) {
  return std::ranges::any_of(kinds, [&](const Kind* kind) { return reads_key(*kind, key); });
}

}  // namespace

LayerType read_layer_type(std::string_view text, std::string_view key) {
  LayerType type;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find('+', start), text.size());
    const std::string_view name = text.substr(start, end - start);
    const auto kind = std::ranges::find(all_kinds(), name, &Kind::name);
    if (kind == all_kinds().end()) {
      refuse_kinds(key, text, fmt::format("\"{:.60}\" is not a kind of layer", name),
                   "join any of these with +: " + kind_names([](const Kind& /*any*/) { return true; }, ", "));
    }
    if (std::ranges::count(type, *kind) > 0) {
      refuse_kinds(key, text, fmt::format("the layer has {} twice", name), "make it two layers");
    }
    type.push_back(*kind);
    start = end + 1;
  }
  return type;
}

std::vector<std::string> layer_pattern(const Transformer& model) {
  if (!model.layer_kinds.empty()) return model.layer_kinds;
  // Each layer that sees everything ends a run of windowed ones.
  const std::int64_t full = model.layers - (model.window ? model.window->layers : 0);
  std::vector<std::string> pattern;
  pattern.reserve(model.layers);
  for (int layer = 0; layer < model.layers; ++layer) {
    const bool windowed = (layer + 1) * full / model.layers == layer * full / model.layers;
    pattern.push_back(usual_layer(model, windowed, model.experts && layer >= model.experts->dense_layers));
  }
  return pattern;
}

void count_listed_layers(Transformer& model) {
  if (model.layer_kinds.empty()) return;
  int windowed = 0, dense = 0;
  for (int layer = 0; layer < model.layers; ++layer) {
    const LayerType type = read_layer_type(model.layer_kinds[layer % model.layer_kinds.size()]);
    const auto has = [&](std::string_view name) { return std::ranges::count(type, name, &Kind::name) > 0; };
    windowed += std::ranges::any_of(type, [](const Kind* kind) { return lists_key(kind->needs, "window"); }) ? 1 : 0;
    dense += has("mlp") && !has("experts") ? 1 : 0;
  }
  if (model.window) model.window->layers = windowed;
  if (model.experts) model.experts->dense_layers = dense;
}

void drop_unused_keys(Transformer& model) {
  static const Transformer unset;
  const LayerType kinds = named_kinds(model);
  const auto drop = [&](std::string_view key, auto member) {
    if (!any_reads_key(kinds, key)) model.*member = unset.*member;
  };
  drop("experts", &Transformer::experts);
  drop("window", &Transformer::window);
  drop("indexer", &Transformer::indexer);
  drop("mamba", &Transformer::mamba);
  drop("mamba1", &Transformer::mamba1);
  drop("delta_net", &Transformer::delta_net);
  drop("qk_norm", &Transformer::qk_norm);
  drop("rotary", &Transformer::rotary);
  drop("v_head_dim", &Transformer::v_head_dim);
}

void check_layer_kinds(const Transformer& model) {
  const LayerType kinds = named_kinds(model);
  const std::vector<OptionalKey> keys = optional_keys(model);
  for (const Kind* kind : kinds) {
    if (kind->name == "mlp" && model.ffn_hidden == 0) {
      refuse_kinds("ffn_hidden", "", "it is missing", "add the inner width of the feed-forward");
    }
    for (const OptionalKey& key : keys) {
      if (key.given || !lists_key(kind->needs, key.name)) continue;
      refuse_kinds(key.name, "", fmt::format("it is missing, and the {} layers need it", kind->title),
                   "add it, or change layer_kinds");
    }
  }
  for (const OptionalKey& key : keys) {
    if (!key.given || any_reads_key(kinds, key.name)) continue;
    const auto reads = [&](const Kind& kind) { return reads_key(kind, key.name); };
    refuse_kinds(key.name, "", "no layer of the model uses it",
                 fmt::format("remove it, or name {} in layer_kinds", kind_names(reads, " or ")));
  }
}

}  // namespace rackcast::layers
