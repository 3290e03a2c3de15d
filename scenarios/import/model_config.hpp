#pragma once

#include <string>

#include "models/layers/transformer.hpp"
#include "scenarios/keys/json.hpp"

namespace rackcast {

// Whether the document is a Hugging Face config.json rather than a model in a scenario's own keys.
bool is_model_config(const Json& document);

// Throws InputError, by name, for an architecture that is not modelled.
Transformer import_model_config(const Json& config, const std::string& file);

}  // namespace rackcast
