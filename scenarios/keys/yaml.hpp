#pragma once

#include <string>
#include <string_view>

#include "scenarios/keys/json.hpp"

namespace rackcast {

// One YAML document, with its aliases and merge keys resolved. Plain scalars become numbers, booleans and null as in
// YAML 1.2; the rest, and whatever is quoted, is text. A syntax error, a second document, or a file past the limits on
// size, depth and aliases is an InputError with its line and column. So is a key given twice, unless `last_counts`, as
// it does for the trainers that read their files with PyYAML.
Json parse_yaml(std::string_view text, const std::string& file, KeyPositions* positions = nullptr,
                bool last_counts = false);

}  // namespace rackcast
