#include "tools/report/views/workloads/frontier_view.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {
namespace {

// Between two points it is read off the chart's line. Slower than the slowest costs no less, and faster than the
// fastest cannot be had.
std::optional<double> frontier_cost(const XyChart::Series& series, double speed) {
  const auto above = std::ranges::lower_bound(series.points, speed, {}, &XyChart::Point::x);
  if (above == series.points.end()) return std::nullopt;
  if (above == series.points.begin()) return above->y;
  const XyChart::Point& below = *(above - 1);
  return below.y * std::pow(above->y / below.y, (speed - below.x) / (above->x - below.x));
}

Table frontiers_at_round_speeds(const XyChart& chart) {
  Table table{.columns = {{"Tokens/s a user"}}};
  double slowest = chart.series.front().points.front().x;
  for (const XyChart::Series& series : chart.series) {
    table.columns.push_back({series.name});
    slowest = std::min(slowest, series.points.front().x);
  }
  for (const double speed : {1, 2, 5, 10, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000, 2000}) {
    std::vector<Cell> row{{speed, Measure::count}};
    std::optional<double> least;
    for (const XyChart::Series& series : chart.series) {
      const std::optional<double> cost = frontier_cost(series, speed);
      row.push_back(cost ? Cell(*cost, Measure::usd) : Cell("out of reach", Tone::faint));
      if (cost) least = std::min(*cost, least.value_or(*cost));
    }
    for (auto cell = row.begin() + 1; cell != row.end(); ++cell) {
      if (least && cell->value == least) cell->tone = Tone::good;
    }
    if (least && speed >= slowest / 1.5) table.rows.push_back(std::move(row));
  }
  return table;
}

Table frontier_points(const XyChart::Series& series) {
  Table table{.columns = {{"Tokens/s a user"}, {"A million"}, {"Load and deployment"}}};
  for (const XyChart::Point& point : series.points) {
    table.rows.push_back({{point.x, Measure::number}, {point.y, Measure::usd}, point.label});
  }
  return table;
}

}  // namespace

void add_frontiers(Document& document, std::span<const WorkloadView> views) {
  XyChart chart{.x = {"Tokens a second for each user", Measure::number},
                .y = {"A million output tokens", Measure::usd, true}};
  for (const WorkloadView& view : views) {
    const std::vector<XyChart::Point>& points = view.frontier.points;
    if (!points.empty() && points.front().y > 0) chart.series.push_back(view.frontier);
  }
  if (chart.series.empty()) return;
  Table table = views.size() == 1 ? frontier_points(chart.series.front()) : frontiers_at_round_speeds(chart);
  document.section("Cost of a million tokens at each speed for a user");
  document.add(std::move(chart));
  document.add(std::move(table));
}

}  // namespace rackcast
