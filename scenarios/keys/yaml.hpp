#pragma once

#include <string>
#include <string_view>

#include "scenarios/keys/json.hpp"

namespace rackcast {

// One YAML document, with its aliases and merge keys resolved. Plain scalars become numbers, booleans and null as in
// YAML 1.2; the rest, and whatever is quoted, is text. A syntax error, a second document, or a file past the limits on
// size, depth and aliases is an InputError with its line and column. So is a key given twice, unless `as_pyyaml`: the
// trainers' parser lets the last count, and takes yes, no, on and off for booleans.
Json parse_yaml(std::string_view text, const std::string& file, KeyPositions* positions = nullptr,
                bool as_pyyaml = false);

bool has_yaml_name(std::string_view path);

// Whether a file of Rackcast's own keys is YAML and not JSON. Its first words decide, and only then its name.
bool is_yaml(std::string_view text, std::string_view file);

// A file of Rackcast's own keys, in either notation.
Json parse_json_or_yaml(std::string_view text, const std::string& file, KeyPositions* positions = nullptr);

// What a paste from a web page or a chat adds, blanked so that lines keep their numbers.
std::string without_paste_marks(std::string_view text);

}  // namespace rackcast
