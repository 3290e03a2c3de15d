#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/report/formats/grid.hpp"
#include "tools/report/formats/scale.hpp"

namespace rackcast {

// Charts place their marks in percent and their text in pixels, so they fit any width with no script and no small type.
// Every mark carries its raw figure as `data-value` and its wording as a <title>, which browsers show on hover.

std::string escape_html(std::string_view text);
std::string_view report_style_sheet();

// The class that gives series or part `index` its colour.
std::string colour_class(std::size_t index);
std::string html_figure(const std::string& title, const std::string& body);
std::string html_grid(const Grid& grid, const std::string& title);
// Tick labels, to stand under a plot of the same width.
std::string html_x_ticks(const Scale& scale);
// Vertical lines at the ticks, for the inside of an <svg>.
std::string svg_x_grid(const Scale& scale);

std::string html_chart(const BarChart& chart);
std::string html_chart(const StackedChart& chart);
std::string html_chart(const XyChart& chart);
std::string html_chart(const ScheduleChart& chart);
std::string html_chart(const ClusterChart& chart);

}  // namespace rackcast
