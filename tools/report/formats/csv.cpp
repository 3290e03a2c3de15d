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

std::string render_csv(const Document& document) {
  const Table& table = main_table(document);
  std::vector<Cell> headings;
  headings.reserve(table.columns.size());
  for (const Column& column : table.columns) headings.emplace_back(column.key.empty() ? column.heading : column.key);

  std::string csv;
  const auto write_row = [&](const std::vector<Cell>& row) {
    for (std::size_t i = 0; i < std::max(row.size(), headings.size()); ++i) {
      if (i > 0) csv += ',';
      if (i < row.size()) csv += csv_field(row[i]);
    }
    csv += '\n';
  };
  if (!headings.empty()) write_row(headings);
  for (const auto& row : table.rows) write_row(row);
  return csv;
}

}  // namespace rackcast
