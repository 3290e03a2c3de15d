#pragma once

#include "scenarios/import/csv.hpp"

namespace rackcast {

// Whether the text starts as JSON lines or a JSON list of objects do.
bool starts_like_json_table(std::string_view text);

// Objects, one on each line or all in one list, as the table that read_csv gives: their keys are the columns, and a
// row's number is its line, or its place in the list. A cell that holds a list has its items separated by spaces.
CsvTable read_json_table(std::string_view text, const std::string& file, const std::vector<CsvColumn>& columns);

}  // namespace rackcast
