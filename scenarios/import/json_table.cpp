#include "scenarios/import/json_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/keys/json.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

bool is_json_table_remark(std::string_view line) {
  return line.empty() || line.starts_with('#') || line.starts_with("//") || line.starts_with("```");
}

std::string_view below_json_remarks(std::string_view text) {
  for (std::string_view rest = text; !rest.empty() && is_json_table_remark(scan::trim(scan::take_until(rest, '\n')));) {
    text = rest;
  }
  return scan::trim(text);
}

std::string json_cell_text(const Json& value) {
  const auto scalar = [](const Json& item) {
    return item.is_string() ? std::string(scan::trim(item.get_ref<const std::string&>())) : item.dump();
  };
  if (value.is_null()) return {};
  if (!value.is_array()) return scalar(value);
  std::string cell;
  for (const Json& item : value) cell += (cell.empty() ? "" : " ") + scalar(item);
  return cell;
}

// The object's key for a column, or nothing.
std::string json_heading(const Json& object, const CsvColumn& column) {
  for (const std::string& name : column.names) {
    const std::string wanted = csv_heading_key(name);
    for (const auto& item : object.items()) {
      if (csv_heading_key(item.key()) == wanted) return item.key();
    }
  }
  return {};
}

void add_json_row(CsvTable& table, const Json& object, int number, const std::vector<CsvColumn>& columns) {
  const auto refuse_row = [&](std::string problem, std::string remedy) {
    throw InputError({table.file, fmt::format("row {}", number), {}, std::move(problem), std::move(remedy)});
  };
  if (!object.is_object()) refuse_row("it is not an object", "write one object in braces for each row");
  CsvRow row{.number = number};
  for (std::size_t column = 0; column < columns.size(); ++column) {
    std::string& heading = table.headings[column];
    if (heading.empty()) heading = json_heading(object, columns[column]);
    const auto value = heading.empty() ? object.end() : object.find(heading);
    if (value == object.end() && columns[column].required) {
      const std::string& name = heading.empty() ? columns[column].names.front() : heading;
      refuse_row(fmt::format("it has no {}", scan::excerpt(name)), "give every row that key");
    }
    row.cells.push_back(value == object.end() ? "" : json_cell_text(*value));
  }
  table.rows.push_back(std::move(row));
}

}  // namespace

bool starts_like_json_table(std::string_view text) {
  text = below_json_remarks(text);
  if (text.starts_with('[')) text = scan::trim(text.substr(1));
  return text.starts_with('{');
}

CsvTable read_json_table(std::string_view text, const std::string& file, const std::vector<CsvColumn>& columns) {
  CsvTable table{.file = file, .headings = std::vector<std::string>(columns.size()), .decimal_mark = '.'};
  int number = 0;
  if (below_json_remarks(text).starts_with('[')) {
    stream_json_list(text, file, "", [&](const Json& object) { add_json_row(table, object, ++number, columns); });
    return table;
  }
  while (!text.empty()) {
    std::string_view line = scan::trim(scan::take_until(text, '\n'));
    ++number;
    if (is_json_table_remark(line)) continue;
    if (line.ends_with(',')) line.remove_suffix(1);
    Json object;
    try {
      object = parse_json(line, file);
    } catch (const InputError& error) {
      throw InputError({file, fmt::format("row {}", number), scan::excerpt(line), error.fault().problem,
                        "write each row as one whole JSON object on its line, or put them all in a list"});
    }
    add_json_row(table, object, number, columns);
  }
  return table;
}

}  // namespace rackcast
