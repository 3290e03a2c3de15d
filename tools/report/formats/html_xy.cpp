#include <fmt/core.h>

#include <algorithm>

#include "tools/report/formats/html_parts.hpp"

namespace rackcast {
namespace {

constexpr std::size_t series_shapes = 5;  // and dash patterns

Scale xy_scale(const XyChart& chart, bool horizontal) {
  const bool takes_x = horizontal || chart.diagonal;
  const bool takes_y = !horizontal || chart.diagonal;
  std::vector<double> values;
  for (const auto& series : chart.series) {
    for (const auto& point : series.points) {
      if (takes_x) values.push_back(point.x);
      if (takes_y) values.push_back(point.y);
    }
  }
  for (const auto& marker : chart.markers) {
    if (takes_x && marker.x) values.push_back(*marker.x);
    if (takes_y && marker.y) values.push_back(*marker.y);
  }
  const Axis& axis = horizontal ? chart.x : chart.y;
  return {values, axis.unit, axis.logarithmic};
}

std::string axis_caption(const Axis& axis) {
  return escape_html(axis.label) + (axis.logarithmic ? " (logarithmic)" : "");
}

class XyPainter {
 public:
  explicit XyPainter(const XyChart& chart) : chart_(chart), x_(xy_scale(chart, true)), y_(xy_scale(chart, false)) {}

  std::string paint() {
    std::size_t index = 0;
    for (const auto& series : chart_.series) {
      if (series.muted) add_series(series, "muted", 0);
    }
    for (const auto& series : chart_.series) {
      if (series.muted) continue;
      add_series(series, colour_class(index), index % series_shapes);
      ++index;
    }
    std::string markers;
    for (std::size_t i = 0; i < chart_.markers.size(); ++i) markers += marker(chart_.markers[i], i);
    return fmt::format(
        "<div class=\"axis y\">{}</div>\n<div class=\"plot\"><svg>{}\n"
        "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\">{}</svg>\n{}{}</svg>{}"
        "<div class=\"axis x\">{}</div></div>\n{}",
        axis_caption(chart_.y), backdrop(), lines_, points_, markers, html_x_ticks(x_), axis_caption(chart_.x),
        chart_.series.size() > 1 ? "<div class=\"legend\">" + legend_ + "</div>\n" : "");
  }

 private:
  double down(double value) const { return 100 - y_.percent(value); }

  std::string backdrop() const {
    std::string svg = svg_x_grid(x_);
    for (const Scale::Tick& tick : y_.ticks()) {
      svg += fmt::format(R"(<line class="gridline" x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/>)"
                         R"(<text x="-7" y="{0:.2f}%" dy="4" text-anchor="end">{1}</text>)",
                         down(tick.value), escape_html(tick.label));
    }
    if (chart_.diagonal) svg += R"(<line class="rule" x1="0" y1="100%" x2="100%" y2="0"/>)";
    return svg;
  }

  void add_series(const XyChart::Series& series, const std::string& colour, std::size_t shape) {
    const bool has_line = series.style != XyChart::Style::points;
    const bool has_points = series.style != XyChart::Style::line;
    std::string path;
    points_ += fmt::format(R"(<g class="{}">)", colour);
    for (const auto& point : series.points) {
      if (!x_.shows(point.x) || !y_.shows(point.y)) continue;
      path += fmt::format("{:.3f},{:.3f} ", x_.percent(point.x), down(point.y));
      const std::string& name = point.label.empty() ? series.name : point.label;
      points_ +=
          fmt::format(R"(<use href="#shape{}" class="point{}" x="{:.3f}%" y="{:.3f}%" data-x="{}" data-value="{}">)"
                      "<title>{}\n{}: {}\n{}: {}</title></use>\n",
                      shape, has_points ? "" : " unseen", x_.percent(point.x), down(point.y), point.x, point.y,
                      escape_html(name), escape_html(chart_.x.label), escape_html(format_value(point.x, chart_.x.unit)),
                      escape_html(chart_.y.label), escape_html(format_value(point.y, chart_.y.unit)));
    }
    points_ += "</g>";
    if (has_line) lines_ += fmt::format(R"(<polyline class="line {} dash{}" points="{}"/>)", colour, shape, path);
    legend_ += fmt::format(R"(<span class="{}"><svg>{}{}</svg>{}</span>)", colour,
                           has_line ? fmt::format(R"(<path class="line dash{}" d="M0 6h30"/>)", shape) : "",
                           has_points ? fmt::format(R"(<use href="#shape{}" class="point" x="15" y="6"/>)", shape) : "",
                           escape_html(series.name));
  }

  // Labels lean toward the middle of the plot, and take turns in height so that neighbours stay apart.
  std::string marker(const XyChart::Marker& marker, std::size_t order) const {
    if ((marker.x && !x_.shows(*marker.x)) || (marker.y && !y_.shows(*marker.y))) return "";
    const double left = marker.x ? x_.percent(*marker.x) : 0;
    const double top = marker.y ? down(*marker.y) : 0;
    std::string svg;
    int lift = -8;
    if (marker.x && marker.y) {
      svg = fmt::format(R"(<circle class="ring" cx="{:.3f}%" cy="{:.3f}%" r="8"/>)", left, top);
      lift = order % 2 == 0 ? -13 : 22;
    } else if (marker.x) {
      svg = fmt::format(R"(<line class="rule" x1="{0:.3f}%" x2="{0:.3f}%" y2="100%"/>)", left);
      lift = 14 + 16 * static_cast<int>(order % 6);
    } else {
      svg = fmt::format(R"(<line class="rule" x2="100%" y1="{0:.3f}%" y2="{0:.3f}%"/>)", top);
    }
    const bool leans_left = left > 50;
    return svg +
           fmt::format(R"(<text class="callout" x="{:.3f}%" y="{:.3f}%" dx="{}" dy="{}" text-anchor="{}">{}</text>)",
                       left, top, leans_left ? -6 : 6, lift, leans_left ? "end" : "start", escape_html(marker.label));
  }

  const XyChart& chart_;
  Scale x_, y_;
  std::string lines_, points_, legend_;
};

}  // namespace

std::string html_chart(const XyChart& chart) {
  if (std::ranges::all_of(chart.series, [](const XyChart::Series& series) { return series.points.empty(); })) return "";
  return html_figure(chart.title, XyPainter(chart).paint());
}

}  // namespace rackcast
