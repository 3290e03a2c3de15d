#include "tools/report/formats/grid.hpp"

#include <algorithm>
#include <numeric>

namespace rackcast {

Grid grid_of_rows(const Table& table) {
  std::size_t count = table.columns.size();
  for (const auto& row : table.rows) count = std::max(count, row.size());
  Grid grid{{}, table.rows, std::vector<bool>(count)};
  if (std::ranges::any_of(table.columns, [](const Column& column) { return !column.heading.empty(); })) {
    for (const Column& column : table.columns) grid.headings.push_back(column.heading);
    grid.headings.resize(count);
  }
  for (auto& row : grid.rows) {
    row.resize(count);
    for (std::size_t i = 0; i < count; ++i) grid.flush_right[i] = grid.flush_right[i] || row[i].value.has_value();
  }
  return grid;
}

Grid grid_side_by_side(const Table& table) {
  const Grid upright = grid_of_rows(table);
  if (upright.flush_right.empty()) return {};
  Grid grid{{""}, {}, std::vector<bool>(upright.rows.size() + 1, true)};
  grid.flush_right[0] = false;
  for (const auto& row : upright.rows) grid.headings.push_back(row[0].text);
  for (std::size_t column = 1; column < upright.flush_right.size(); ++column) {
    auto& turned = grid.rows.emplace_back();
    turned.emplace_back(upright.headings.empty() ? "" : upright.headings[column]);
    for (const auto& row : upright.rows) turned.push_back(row[column]);
  }
  return grid;
}

double stack_total(const StackedChart::Stack& stack) {
  return std::accumulate(stack.values.begin(), stack.values.end(), 0.0);
}

Table stacks_as_table(const StackedChart& chart, std::size_t most_parts) {
  std::vector<double> sums(chart.parts.size());
  for (const auto& stack : chart.stacks) {
    for (std::size_t i = 0; i < std::min(sums.size(), stack.values.size()); ++i) sums[i] += stack.values[i];
  }
  std::vector<std::size_t> shown(sums.size());
  std::iota(shown.begin(), shown.end(), 0);
  const bool has_other = shown.size() > most_parts;
  if (has_other) {
    std::ranges::stable_sort(shown, [&](std::size_t a, std::size_t b) { return sums[a] > sums[b]; });
    shown.resize(most_parts - 1);
    std::ranges::sort(shown);
  }

  Table table{.columns = {{}}, .side_by_side = true};
  for (const std::size_t part : shown) table.columns.push_back({chart.parts[part]});
  if (has_other) table.columns.push_back({"Other"});
  table.columns.push_back({"Total"});
  for (const auto& stack : chart.stacks) {
    auto& row = table.rows.emplace_back();
    row.emplace_back(stack.label);
    double rest = stack_total(stack);
    for (const std::size_t part : shown) {
      const double value = part < stack.values.size() ? stack.values[part] : 0;
      row.push_back(value == 0 ? Cell("-", 0, Tone::faint) : Cell(value, chart.unit));
      rest -= value;
    }
    if (has_other) row.emplace_back(rest > 1e-9 * stack_total(stack) ? rest : 0, chart.unit);
    row.emplace_back(stack_total(stack), chart.unit, Tone::strong);
  }
  return table;
}

}  // namespace rackcast
