#pragma once

#include <string>
#include <vector>

#include "tools/report/document.hpp"

namespace rackcast {

// A table as it is laid out: rectangular, and with each column's alignment settled.
struct Grid {
  std::vector<std::string> headings;  // empty where there is no heading row
  std::vector<std::vector<Cell>> rows;
  std::vector<bool> flush_right;  // one for each column
};

// More variants than this are easier to read as rows, however wide the page.
constexpr std::size_t most_side_by_side = 6;

Grid grid_of_rows(const Table& table);
// The table turned, so that each of its rows is a column, headed by its first cell.
Grid grid_side_by_side(const Table& table);

// A stack to a row and a part to a column, then the total. Beyond `most_parts`, the smallest become "other".
Table stacks_as_table(const StackedChart& chart, std::size_t most_parts);
double stack_total(const StackedChart::Stack& stack);

}  // namespace rackcast
