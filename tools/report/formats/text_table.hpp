#pragma once

#include <string>

#include "tools/report/formats/grid.hpp"
#include "tools/report/render.hpp"

namespace rackcast {

std::string in_tone(const std::string& text, Tone tone, const TextStyle& style);

// Whether the grid fits the width once its text is wrapped.
bool grid_fits(const Grid& grid, const TextStyle& style);
// A grid that does not fit is cut into several, each led by the first column.
std::string draw_grid(const Grid& grid, const TextStyle& style);

}  // namespace rackcast
