#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast {

struct CsvColumn {
  // Its spellings, the usual one first. Letter case, spaces and punctuation are ignored: "Unit price (USD)" matches
  // "unit_price_usd".
  std::vector<std::string> names;
  bool required = true;
};

struct CsvRow {
  int number = 0;                    // as a spreadsheet shows it, from 1
  std::vector<std::string> cells;    // trimmed; one for each column asked for, empty where the file has none
  bool misshapen = false;            // in a log: its cells do not line up with the headings
  std::vector<std::string> whole{};  // all that the row holds, where that is asked for
};

struct CsvTable {
  std::string file;
  char separator = ',';
  std::vector<std::string> headings;  // as written; one for each column asked for, empty where the file lacks it
  std::vector<CsvRow> rows;           // those below the header with something in a column asked for
  char decimal_mark = 0;              // '.' or ',' where the table's numbers show which, else 0
  std::string above{};                // the title rows, as written
  std::vector<std::size_t> places{};  // of each column asked for in a row's `whole`; beyond it where the file lacks it
};

// CSV as spreadsheets and people save it: commas, semicolons or tabs, a `sep=` line, quotes, title rows, blank rows,
// columns in any order and others beside them. The header is the first row that has every required column.
CsvTable read_csv(std::string_view text, const std::string& file, const std::vector<CsvColumn>& columns,
                  bool keep_whole_rows = false);

// The same for a long log, in which a damaged row must not stop the rest. `visit` gets the rows in batches, the last of
// which may be empty. Cells beyond the header's count are taken as spilt from the column `free_text`, if it is there.
void read_csv_log(std::string_view text, const std::string& file, const std::vector<CsvColumn>& columns,
                  std::size_t free_text, const std::function<void(const CsvTable&)>& visit);

// A spreadsheet writes all its numbers one way, so any that can be read only one way settle the others. A reader that
// has rewritten cells asks again.
char infer_decimal_mark(const CsvTable& table);

// What of a heading is compared: its letters, in lower case, and its digits.
std::string csv_heading_key(std::string_view heading);

// Throws InputError with the cell's row, heading and text.
[[noreturn]] void refuse_cell(const CsvTable& table, const CsvRow& row, std::size_t column, std::string problem,
                              std::string remedy);

// A cell as a number: "1499", "$1,499.00", "1.499,00", "1 499,5 USD", "1.5e3". Nothing for an empty cell. Throws
// InputError, by row, for text, another currency, or a number such as "1,499" where the table leaves its reading open.
std::optional<double> csv_number(const CsvTable& table, const CsvRow& row, std::size_t column);

// Text as one cell of a comma-separated file: quoted where needed, and behind an apostrophe where a spreadsheet would
// run it as a formula. read_csv takes that apostrophe off again.
std::string csv_cell(std::string_view text);

}  // namespace rackcast
