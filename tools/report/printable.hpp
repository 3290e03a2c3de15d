#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scenarios/io/safe_text.hpp"

namespace rackcast {

// The columns that printable text takes in a terminal.
int display_width(std::string_view text);
// Printable text in lines of at most `width` columns, broken at spaces where there are any. A figure keeps its unit.
std::vector<std::string> wrap_text(std::string_view text, int width);

}  // namespace rackcast
