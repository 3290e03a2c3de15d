#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "models/layers/kinds/kinds.hpp"

// Which kinds each layer has: from `layer_kinds`, or else from the model's other keys.
namespace rackcast::layers {

// A layer's sublayers, in order.
using LayerType = std::vector<const Kind*>;

// Reads "attention+mlp". Throws InputError, naming `key` under "workload.model", for anything else.
LayerType read_layer_type(std::string_view text, std::string_view key = "layer_kinds");

// The model's `layer_kinds`; or without them, an entry for every layer from its other keys.
std::vector<std::string> layer_pattern(const Transformer& model);

// Where the model has `layer_kinds`, sets `window.layers` and `experts.dense_layers` to what they give.
void count_listed_layers(Transformer& model);

// For importers, whose files state the shapes of layers that a model may not have.
void drop_unused_keys(Transformer& model);

// Throws InputError for a kind without its keys, a key without its kind, and too many types of layer.
void check_layer_kinds(const Transformer& model);

}  // namespace rackcast::layers
