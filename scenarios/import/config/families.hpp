#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "models/layers/transformer.hpp"
#include "scenarios/import/config/config_view.hpp"

namespace rackcast::configs {

inline constexpr int most_layers = 100'000;

struct Reading;

// What a config leaves to its model class.
struct ModelFamily {
  std::string_view types;  // values of model_type, between spaces
  bool gated = true;
  bool tied = false;
  Biases biases = Biases::none;
  int norms = 2;
  bool qk_norm = false;
  bool position_table = false;
  int global_every = 0;  // with a window, every such layer still sees everything
  bool vision = false;
  // Sets the model's layers, with the keys of their kinds. Null for attention and then a feed-forward or experts.
  void (*read_layers)(Reading& reading) = nullptr;
  std::string_view honours{};  // which it reads of the keys that mark another architecture, between spaces
};

// A config on its way to a model.
struct Reading {
  const ConfigView& config;
  const ModelFamily& family;
  std::string type;  // in lower case, without punctuation: "qwen3moe"
  Transformer model{};
  // Each layer's kinds are its mixer's and then its feed-forward's. Either may be empty.
  std::vector<std::string_view> mixers{}, feeds{};
};

// "Qwen3MoeForCausalLM" and "qwen3_moe_text" both give "qwen3moe".
std::string model_type_key(std::string_view type);

// Throws InputError for an unknown type, and for a known one with a key that makes it another architecture.
const ModelFamily& find_model_family(const ConfigView& config, const std::string& type);

}  // namespace rackcast::configs
