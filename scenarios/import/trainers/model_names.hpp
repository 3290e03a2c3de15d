#pragma once

#include <string_view>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/import/trainers/draft.hpp"

namespace rackcast::trainers {

// Where the trainers name a model on the Hub or in a folder.
inline constexpr std::string_view model_name_settings =
    "model_name_or_path base_model actor_rollout_ref.model.path model.pretrained_model_name_or_path "
    "model.config.pretrained_model_name_or_path model.hf_model_id model.restore_from_path hf_model_id hf_path "
    "hf_model_path model_id named_model";

// The catalog's model for a Hub name, a path or a flavour, if that has the very same layers. Null for any other.
const CatalogEntry* find_named_model(std::string_view name);
// The catalog's model with these sizes. A vocabulary of 1 stands for any, so long as only one model fits.
const CatalogEntry* find_shaped_model(const Transformer& model);

// From a scenario's `model`. Throws InputError where that is not a whole model.
Transformer model_from_keys(const Json& keys);
Json keys_of_model(const Transformer& model);

// Decides `model` from its name, with `changes` laid over it; or asks for its config.json. A `model` that the draft
// holds already came from one.
void decide_named_model(Draft& job, const std::function<Json()>& changes = {});

// Decides `lora.targets` from a list of modules under any trainer's names for them.
void decide_lora_targets(Draft& job, std::string_view names, const char* usual);

}  // namespace rackcast::trainers
