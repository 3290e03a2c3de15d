#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rackcast {

// Valid UTF-8 that cannot steer a terminal or reorder its neighbours: line breaks and tabs become spaces, and other
// control characters and stray bytes are spelt out ("\x1b", "\u202e").
std::string printable(std::string_view text);
// The same, but line feeds stay.
std::string printable_lines(std::string_view text);

// The columns that printable text takes in a terminal.
int display_width(std::string_view text);
// Printable text in lines of at most `width` columns, broken at spaces where there are any. A figure keeps its unit.
std::vector<std::string> wrap_text(std::string_view text, int width);

}  // namespace rackcast
