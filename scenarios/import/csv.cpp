#include "scenarios/import/csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "scenarios/io/safe_text.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr int csv_title_row_limit = 100;
constexpr std::size_t csv_absent = std::string::npos;

bool starts_like_formula(std::string_view text) {
  const std::string_view visible = scan::trim(text);
  if (visible.empty() || scan::number(text)) return false;
  return scan::contains("=+-@", visible.substr(0, 1)) || text[0] == '\t' || text[0] == '\r';
}

std::string clean_csv_cell(std::string_view raw) {
  std::string spaced;
  if (std::ranges::any_of(raw, [](unsigned char c) { return c >= 0x80; })) {
    spaced = scan::replace_all(scan::replace_all(raw, "\u00A0", " "), "\u202F", " ");
    raw = spaced;
  }
  std::string_view cell = scan::trim(raw);
  if (cell.starts_with('\'') && starts_like_formula(cell.substr(1))) cell.remove_prefix(1);
  if (cell.size() > 2 && cell.starts_with("=\"") && cell.ends_with('"')) cell = cell.substr(2, cell.size() - 3);
  return std::string(cell);
}

// Removes one row from `text`; nothing if a quote in it is never closed.
std::optional<std::vector<std::string>> take_csv_row(std::string_view& text, char separator) {
  std::vector<std::string> cells;
  constexpr std::size_t usual_cells = 8;
  cells.reserve(usual_cells);
  while (true) {
    std::string cell;
    while (text.starts_with(' ')) text.remove_prefix(1);
    for (bool first = true; text.starts_with('"'); first = false) {
      const std::size_t close = text.find('"', 1);
      if (close == std::string_view::npos) return std::nullopt;
      cell.append(first ? "" : "\"").append(text.substr(1, close - 1));
      text.remove_prefix(close + 1);
    }
    const std::size_t end =
        std::ranges::find_if(text, [&](char c) { return c == separator || c == '\n'; }) - text.begin();
    cells.push_back(clean_csv_cell(cell.empty() ? text.substr(0, end) : cell.append(text.substr(0, end))));
    const bool last = end == text.size() || text[end] == '\n';
    text.remove_prefix(std::min(end + 1, text.size()));
    if (last) return cells;
  }
}

struct CsvHeader {
  char separator = ',';
  int row = 0;
  std::vector<std::string> cells;
  std::vector<std::size_t> places;  // of each column asked for
  std::string_view below, above;
};

// Where each column is among the cells; nothing unless this row is the header.
std::optional<std::vector<std::size_t>> match_csv_header(const std::vector<std::string>& cells,
                                                         const std::vector<CsvColumn>& columns) {
  std::vector<std::string> keys(cells.size());
  std::ranges::transform(cells, keys.begin(), csv_heading_key);
  std::vector<std::size_t> places;
  for (const CsvColumn& column : columns) {
    auto found = keys.end();
    for (const std::string& name : column.names) {
      if (found == keys.end()) found = std::ranges::find(keys, csv_heading_key(name));
    }
    if (found == keys.end() && column.required) return std::nullopt;
    places.push_back(found == keys.end() ? csv_absent : static_cast<std::size_t>(found - keys.begin()));
  }
  return places;
}

CsvHeader find_csv_header(std::string_view text, const std::string& file, const std::vector<CsvColumn>& columns) {
  std::string separators = ",;\t|";
  std::string_view after_hint = text;
  std::string hint = scan::lower(scan::take_until(after_hint, '\n'));
  std::erase(hint, '"');
  if (hint.size() >= 5 && hint.starts_with("sep=")) {
    separators = hint.substr(4, 1);
    text = after_hint;
  }
  for (const char separator : separators) {
    std::string_view rest = text;
    for (int row = 1; row <= csv_title_row_limit && !rest.empty(); ++row) {
      const std::string_view above = text.substr(0, text.size() - rest.size());
      auto cells = take_csv_row(rest, separator);
      if (!cells) break;
      if (auto places = match_csv_header(*cells, columns)) {
        return {separator, row, std::move(*cells), std::move(*places), rest, above};
      }
    }
  }
  std::string wanted;
  for (const CsvColumn& column : columns) {
    if (column.required) wanted += (wanted.empty() ? "" : ",") + column.names.front();
  }
  throw InputError({file,
                    {},
                    {},
                    scan::trim(text).empty() ? "it is empty" : "no row names the columns that are needed",
                    "save the table as CSV, with the header " + wanted});
}

[[noreturn]] void refuse_csv_row(const std::string& file, int row, std::string problem, std::string remedy) {
  throw InputError({file, fmt::format("row {}", row), {}, std::move(problem), std::move(remedy)});
}

// The cell without its dollar sign.
std::string bare_csv_number(std::string_view cell) {
  const std::string lowered = scan::replace_all(scan::replace_all(scan::lower(cell), "’", "'"), "−", "-");
  std::string_view digits = lowered;
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  for (const std::string_view dollar : {"us$", "usd", "$"}) {
    if (digits.starts_with(dollar)) digits = scan::trim(digits.substr(dollar.size()));
    if (digits.ends_with(dollar)) digits = scan::trim(digits.substr(0, digits.size() - dollar.size()));
  }
  return (negative ? "-" : "") + std::string(digits);
}

// Thousands come in threes (or, in India, in twos before the last three) behind a first group without a leading zero.
bool is_grouped_in_thousands(std::string_view whole, char mark) {
  const std::string_view first = scan::take_until(whole, mark);
  if (first.empty() || first.size() > 3 || first[0] == '0' || whole.empty() || whole.back() == mark) return false;
  while (!whole.empty()) {
    const std::size_t size = scan::take_until(whole, mark).size();
    if (size != 3 && (size != 2 || whole.empty() || mark != ',')) return false;
  }
  return true;
}

// The number, if `decimal_mark` gives a well-formed one.
std::optional<double> read_with_decimal_mark(std::string_view bare, char decimal_mark) {
  const std::size_t sign = bare.starts_with('-') ? 1 : 0;
  const std::size_t end = std::min(bare.find_first_of(std::string{decimal_mark, 'e'}), bare.size());
  std::string whole(bare.substr(sign, end - sign));
  std::string fraction(bare.substr(end));
  if (const std::size_t at = whole.find_first_of(".,' "); at != std::string::npos) {
    const char group_mark = whole[at];
    if (!is_grouped_in_thousands(whole, group_mark) || scan::contains(fraction, "e")) return std::nullopt;
    std::erase(whole, group_mark);
  }
  if (fraction.starts_with(decimal_mark)) fraction[0] = '.';
  return scan::number((sign == 1 ? "-" : "") + whole + fraction);
}

// A comment or a Markdown fence. A spreadsheet's "#DIV/0!" or "#N/A" is a cell, and its row must not vanish.
bool is_csv_remark(std::string_view first_cell) {
  constexpr std::array<std::string_view, 8> errors{"#DIV/0!", "#N/A",  "#NAME?",  "#NULL!",
                                                   "#NUM!",   "#REF!", "#VALUE!", "#SPILL!"};
  if (first_cell.starts_with("```")) return true;
  return first_cell.starts_with('#') && std::ranges::find(errors, first_cell) == errors.end();
}

CsvTable start_csv_table(CsvHeader& header, const std::string& file) {
  while (!header.cells.empty() && header.cells.back().empty()) header.cells.pop_back();
  CsvTable table{
      .file = file, .separator = header.separator, .above = std::string(header.above), .places = header.places};
  for (const std::size_t place : header.places) {
    table.headings.push_back(place < header.cells.size() ? header.cells[place] : "");
    const std::string key = csv_heading_key(table.headings.back());
    const auto same = [&](const std::string& cell) { return csv_heading_key(cell) == key; };
    if (!key.empty() && std::ranges::count_if(header.cells, same) > 1) {
      refuse_csv_row(file, header.row, fmt::format("two columns are called {}", scan::excerpt(table.headings.back())),
                     "keep one of them");
    }
  }
  return table;
}

// A line is a row, whatever quotes it holds.
std::vector<std::string> split_log_line(std::string_view line, char separator) {
  std::string_view rest = line;
  if (auto cells = take_csv_row(rest, separator)) return std::move(*cells);
  const std::string plain = scan::replace_all(line, "\"", "");
  rest = plain;
  return take_csv_row(rest, separator).value_or(std::vector<std::string>{});
}

}  // namespace

char infer_decimal_mark(const CsvTable& table) {
  bool point = false;
  bool comma = false;
  for (const CsvRow& row : table.rows) {
    for (const std::string& cell : row.cells) {
      const std::string bare = bare_csv_number(cell);
      const bool by_point = read_with_decimal_mark(bare, '.').has_value();
      const bool by_comma = read_with_decimal_mark(bare, ',').has_value();
      point = point || (by_point && !by_comma);
      comma = comma || (by_comma && !by_point);
    }
  }
  if (point == comma) return 0;
  return point ? '.' : ',';
}

std::string csv_heading_key(std::string_view heading) {
  std::string key = scan::lower(heading);
  std::erase_if(key, [](char c) { return !scan::is_letter(c) && !scan::is_digit(c); });
  return key;
}

CsvTable read_csv(std::string_view text, const std::string& file, const std::vector<CsvColumn>& columns,
                  bool keep_whole_rows) {
  CsvHeader header = find_csv_header(text, file, columns);
  CsvTable table = start_csv_table(header, file);
  for (int number = header.row + 1; !header.below.empty(); ++number) {
    auto cells = take_csv_row(header.below, header.separator);
    if (!cells) refuse_csv_row(file, number, "a quote is never closed", "close it, or copy the file again");
    while (!cells->empty() && cells->back().empty()) cells->pop_back();
    // The header comes again where two files were joined.
    if (cells->empty() || is_csv_remark(cells->front()) || *cells == header.cells) continue;
    if (cells->size() > header.cells.size()) {
      refuse_csv_row(file, number, fmt::format("it has {} cells under {} headings", cells->size(), header.cells.size()),
                     "put quotes round any cell that holds the separator, such as \"1,499\"");
    }
    CsvRow row{.number = number};
    for (const std::size_t place : header.places) row.cells.push_back(place < cells->size() ? (*cells)[place] : "");
    if (keep_whole_rows) row.whole = std::move(*cells);
    if (!std::ranges::all_of(row.cells, &std::string::empty)) table.rows.push_back(std::move(row));
  }
  table.decimal_mark = infer_decimal_mark(table);
  return table;
}

void read_csv_log(std::string_view text, const std::string& file, const std::vector<CsvColumn>& columns,
                  std::size_t free_text, const std::function<void(const CsvTable&)>& visit) {
  constexpr std::size_t batch_rows = 50'000, sample_rows = 1000;
  CsvHeader header = find_csv_header(text, file, columns);
  const std::size_t width = header.cells.size(), spills = header.places.at(free_text);
  CsvTable table = start_csv_table(header, file);
  for (int number = header.row + 1; !header.below.empty(); ++number) {
    const std::string_view line = scan::take_until(header.below, '\n');
    if (line.find_first_not_of(",;\t| -:\"") == std::string_view::npos) continue;
    std::vector<std::string> cells = split_log_line(line, header.separator);
    if (spills != csv_absent && cells.size() > width) {
      const auto first = cells.begin() + static_cast<std::ptrdiff_t>(spills);
      cells.erase(first, first + static_cast<std::ptrdiff_t>(cells.size() - width));
    }
    // No spreadsheet writes bars, and a program leaves no cell out.
    const bool cut_short = header.separator == '|' && cells.size() < header.cells.size();
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (cells.empty() || is_csv_remark(cells.front()) || cells == header.cells) continue;
    CsvRow& row = table.rows.emplace_back(CsvRow{number, {}, cut_short || cells.size() > header.cells.size()});
    row.cells.reserve(header.places.size());
    for (const std::size_t place : header.places) row.cells.push_back(place < cells.size() ? cells[place] : "");
    if (table.rows.size() == sample_rows && table.decimal_mark == 0) table.decimal_mark = infer_decimal_mark(table);
    if (table.rows.size() < batch_rows) continue;
    visit(table);
    table.rows.clear();
  }
  if (table.rows.size() < sample_rows && table.decimal_mark == 0) table.decimal_mark = infer_decimal_mark(table);
  visit(table);
}

void refuse_cell(const CsvTable& table, const CsvRow& row, std::size_t column, std::string problem,
                 std::string remedy) {
  throw InputError({table.file, fmt::format("row {}, {}", row.number, scan::excerpt(table.headings.at(column))),
                    scan::excerpt(row.cells.at(column)), std::move(problem), std::move(remedy)});
}

std::optional<double> csv_number(const CsvTable& table, const CsvRow& row, std::size_t column) {
  const std::string& cell = row.cells.at(column);
  if (cell.empty()) return std::nullopt;
  const std::string bare = bare_csv_number(cell);
  const auto by_point = read_with_decimal_mark(bare, '.');
  const auto by_comma = read_with_decimal_mark(bare, ',');
  if (by_point && (!by_comma || by_point == by_comma)) return by_point;
  if (by_comma && !by_point) return by_comma;

  if (by_point) {
    if (table.decimal_mark != 0) return table.decimal_mark == '.' ? by_point : by_comma;
    // Where decimals are commas, spreadsheets separate by semicolons and put the currency last.
    if (table.separator == ',' || (cell.starts_with('$') && scan::contains(cell, ","))) return by_point;
    refuse_cell(table, row, column, fmt::format("it could be {} or {}", *by_point, *by_comma),
                "write it without a thousands separator, and with two or four decimals");
  }
  for (const std::string_view currency : {"€", "£", "¥", "₹", "EUR", "GBP", "CHF", "JPY"}) {
    if (scan::contains(cell, currency)) refuse_cell(table, row, column, "it is not in US dollars", "convert it");
  }
  refuse_cell(table, row, column, "it is not a number", "write one such as 1499.50, or leave the cell empty");
}

std::string csv_cell(std::string_view text) {
  std::string cell = printable_lines(text);
  if (starts_like_formula(cell)) cell.insert(0, "'");
  if (cell.find_first_of(",;\"\n") == std::string::npos && scan::trim(cell) == cell) return cell;
  return '"' + scan::replace_all(cell, "\"", "\"\"") + '"';
}

}  // namespace rackcast
