#include "scenarios/import/csv.hpp"

#include <fmt/core.h>

#include <cmath>

#include "sim/error.hpp"
#include "tools/report/printable.hpp"
#include "tools/report/render.hpp"

namespace rackcast {
namespace {

std::string csv_field(const Cell& cell) {
  if (!cell.value) return csv_cell(printable(cell.text));
  return std::isfinite(*cell.value) ? fmt::format("{}", *cell.value) : "";
}

}  // namespace

const Table& main_table(const Document& document) {
  if (document.csv) return *document.csv;
  for (const Section& section : document.sections) {
    for (const Block& block : section.blocks) {
      if (const auto* table = std::get_if<Table>(&block)) return *table;
    }
  }
  refuse("--csv", "", "this answer has no table", "use --json instead");
}

std::string csv_line(const std::vector<Cell>& row, std::size_t columns) {
  std::string line;
  for (std::size_t i = 0; i < std::max(row.size(), columns); ++i) {
    if (i > 0) line += ',';
    if (i < row.size()) line += csv_field(row[i]);
  }
  return line + '\n';
}

std::string csv_heading_line(const std::vector<Column>& columns) {
  std::vector<Cell> headings;
  headings.reserve(columns.size());
  for (const Column& column : columns) headings.emplace_back(column.key.empty() ? column.heading : column.key);
  return headings.empty() ? "" : csv_line(headings, headings.size());
}

std::string render_csv(const Document& document) {
  const Table& table = main_table(document);
  std::string csv = csv_heading_line(table.columns);
  for (const auto& row : table.rows) csv += csv_line(row, table.columns.size());
  return csv;
}

}  // namespace rackcast
