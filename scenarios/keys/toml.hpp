#pragma once

#include <string>
#include <string_view>

#include "scenarios/keys/json.hpp"

namespace rackcast {

// Dates and times become text. A syntax error, or a file past the limits on size and depth, is an InputError with its
// line and column.
Json parse_toml(std::string_view text, const std::string& file, KeyPositions* positions = nullptr);

}  // namespace rackcast
