#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scenarios/keys/json.hpp"

namespace rackcast {

// Where an object is patched onto text, the text is kept under this key. Only the reader knows whether it was a name
// for the object to override, or a word such as "auto" for it to replace.
inline constexpr std::string_view patched_text_key = "(patched onto)";

// A JSON merge patch, with a scenario's further rules: see docs/scenarios.md. A null stays, and reads as "not given".
// `name` is the key that holds `target`.
void apply_patch(Json& target, const Json& patch, std::string_view name = {});

// Patches the one key at a dotted path. A number in the path is an index into a list.
void apply_setting(Json& target, std::string_view path, const Json& value);

// A dotted path and its value.
using KeyPatch = std::pair<std::string, Json>;

// Patches an object, then its `kind` or `base`, then its other keys, so that no setting wipes out one inside it. Of two
// settings of one key, the later counts.
void apply_settings(Json& target, std::vector<KeyPatch> settings);

// A value as it is quoted in a message.
std::string quote_value(const Json& value);

}  // namespace rackcast
