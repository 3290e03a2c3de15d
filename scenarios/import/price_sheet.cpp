#include "scenarios/import/price_sheet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "scenarios/catalog/price_list.hpp"
#include "scenarios/import/csv.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

enum SheetColumn : std::size_t { item_column, price_column, basis_column, description_column };

const std::vector<CsvColumn>& sheet_columns() {
  static const std::vector<CsvColumn> columns{
      {{"item", "items", "part", "part name", "item name", "name"}},
      {{"unit_usd", "unit price usd", "unit price", "unit cost usd", "unit cost", "price each", "price per unit",
        "quote usd", "quote", "price usd", "price", "usd", "cost usd", "cost"}},
      {{"basis"}, false},
      {{"description"}, false}};
  return columns;
}

// Never three decimals, which could be taken for thousands.
std::string sheet_price(double usd) {
  const std::string text = fmt::format("{}", usd);
  const std::size_t point = text.find('.');
  return point != std::string::npos && text.size() - point == 4 ? text + '0' : text;
}

bool stands_for_no_price(std::string_view cell) {
  constexpr std::array words{"", "-", "–", "—", "n/a", "n.a.", "na", "tbd", "tbc", "none", "null"};
  return std::find(words.begin(), words.end(), scan::lower(cell)) != words.end();
}

// A sum has no label at all only where it closes the sheet.
bool is_total_row(const CsvRow& row, const std::string& item, bool last) {
  const std::string label = item.empty() ? item_name(row.cells[description_column]) : item;
  return (last && label.empty() && row.cells[item_column].empty()) || label == "sum" || label.starts_with("total") ||
         label.ends_with("total");
}

double read_sheet_price(const CsvTable& table, const CsvRow& row) {
  const double usd = *csv_number(table, row, price_column);
  if (!std::isfinite(usd) || usd < 0 || usd > dearest_quote_usd) {
    refuse_cell(table, row, price_column, "it is not a price", "write the dollars that one costs, 0 or more");
  }
  // No part costs a dollar and 499 thousandths, whatever the rest of the sheet says of its decimal mark.
  const std::string& cell = row.cells[price_column];
  const std::size_t last_digit = cell.find_last_of("0123456789");
  const bool three_places = last_digit >= 4 && cell.find_last_not_of("0123456789", last_digit) == last_digit - 3;
  if (three_places && usd >= 1 && usd < 1000) {
    refuse_cell(table, row, price_column, fmt::format("it could be {} or {:.0f}", usd, usd * 1000),
                "write it without a thousands separator, and with two decimals");
  }
  return usd;
}

// A row left as `parts --csv` wrote it is no quote, and keeps the catalog's date or its mark as an estimate.
bool is_untouched_row(const CsvRow& row, const std::string& item, double usd) {
  const std::string basis = item_name(row.cells[basis_column]);
  const std::optional<ListedPart> listed = listed_part(item);
  return (basis.starts_with("published") || basis == "estimate") && listed && listed->price.usd == usd;
}

}  // namespace

std::string write_price_sheet(const Bill& bill) {
  std::string sheet = "item,quantity,unit_usd,basis,description\n";
  for (const BillItem& item : bill.items) {
    sheet += fmt::format("{},{:.0f},{},{},{}\n", csv_cell(item.item), item.quantity, sheet_price(item.price.usd),
                         csv_cell(item.price.label()), csv_cell(item.description));
  }
  return sheet;
}

Quotes read_price_sheet(std::string_view text, const std::string& file, const std::vector<std::string>& own_gpus) {
  const CsvTable table = read_csv(text, file, sheet_columns());
  Quotes quotes;
  std::map<std::string, int> quoted_in_row;
  for (const CsvRow& row : table.rows) {
    const std::string item = item_name(row.cells[item_column]);
    if (stands_for_no_price(row.cells[price_column]) || is_total_row(row, item, &row == &table.rows.back())) continue;
    // A row of units or remarks under the header.
    if (row.cells[item_column].empty() && std::ranges::none_of(row.cells[price_column], scan::is_digit)) continue;
    if (!is_known_item(item, own_gpus)) {
      refuse_cell(table, row, item_column, "no item has this name", unknown_item_remedy(item));
    }
    const double usd = read_sheet_price(table, row);
    if (is_untouched_row(row, item, usd)) continue;
    const auto [quote, is_new] = quotes.emplace(item, usd);
    if (is_new) quoted_in_row[item] = row.number;
    if (quote->second != usd) {
      refuse_cell(table, row, item_column, fmt::format("row {} gives it another price", quoted_in_row[item]),
                  "keep one of the two rows");
    }
  }
  return quotes;
}

}  // namespace rackcast
