#include "scenarios/import/price_sheet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "scenarios/catalog/price_list.hpp"
#include "scenarios/import/csv.hpp"
#include "scenarios/import/currency.hpp"
#include "scenarios/io/safe_text.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

enum SheetColumn : std::size_t { item_column, price_column, basis_column, description_column, currency_column };

// Each heading of a price may be followed by a currency: "Unit price (EUR)".
std::vector<std::string> price_headings() {
  std::vector<std::string> headings{"unit_usd"};
  for (const std::string stem :
       {"unit price", "unit cost", "price each", "price per unit", "unit", "quote", "price", "", "cost"}) {
    headings.push_back(stem + " usd");
    if (!stem.empty() && stem != "unit") headings.push_back(stem);
    for (const std::string_view code : known_currencies()) {
      headings.push_back(fmt::format("{} {}", stem, code));
      headings.push_back(fmt::format("{} in {}", stem, code));
    }
  }
  return headings;
}

const std::vector<CsvColumn>& sheet_columns() {
  static const std::vector<CsvColumn> columns{{{"item", "items", "part", "part name", "item name", "name"}},
                                              {price_headings()},
                                              {{"basis"}, false},
                                              {{"description"}, false},
                                              {{"currency", "currency code", "ccy", "curr", "cur"}, false}};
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
  const double usd = csv_number(table, row, price_column).value_or(-1);
  if (!std::isfinite(usd) || usd < 0 || usd > dearest_quote_usd) {
    refuse_cell(table, row, price_column, "it is not a price", "write what one costs, 0 or more");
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

// Without quotes, "240,000" is two cells, and a last column that is empty hides the extra one. The second may also be a
// true cell, such as a quantity of 128, so the reading that is nearer the catalog's price is believed.
void refuse_split_price(const CsvTable& table, const CsvRow& row, const std::string& item, double usd) {
  if (table.separator != ',') return;
  const auto is_thousands = [](std::string cell) {
    take_currency(cell);
    const std::string_view whole = std::string_view(cell).substr(0, cell.find('.'));
    return whole.size() == 3 && std::ranges::all_of(whole, scan::is_digit);
  };
  const std::string& cell = row.cells[price_column];
  const std::size_t place = table.places[price_column];
  const char* remedy = "write numbers without commas, or put quotes round them";
  if (cell.starts_with('0') && is_thousands(cell)) {
    refuse_cell(table, row, price_column, "it looks like the end of a number that a comma has split", remedy);
  }
  if (usd < 1 || usd >= 1000 || scan::contains(cell, ".")) return;
  if (place + 1 >= row.whole.size() || !is_thousands(row.whole[place + 1])) return;
  const std::string& next = row.whole[place + 1];
  const std::optional<ListedPart> listed = listed_part(item);
  if (listed && !next.starts_with('0') && listed->price.usd < usd * std::sqrt(1000.0)) return;
  refuse_cell(
      table, row, price_column,
      fmt::format("with the next cell it reads {},{}, which the comma has split in two", cell, scan::excerpt(next)),
      remedy);
}

// What the sheet says of all its prices: in its price's heading, in its title, or in a remark under the rows. A title
// outranks "unit_usd", which is only what `parts --csv` wrote.
std::string currency_of_sheet(const CsvTable& table) {
  std::string heading = table.headings[price_column];
  std::string headed = take_currency(heading);
  if (!headed.empty() && csv_heading_key(table.headings[price_column]) != "unitusd") return headed;
  std::string remarks = table.above;
  for (const CsvRow& row : table.rows) {
    if (!row.cells[item_column].empty() && listed_part(item_name(row.cells[item_column]))) continue;
    for (const std::string& cell : row.whole) remarks += " " + cell;
  }
  const std::string mentioned = currency_mentioned(remarks);
  return mentioned.empty() ? "USD" : mentioned;
}

// Takes the currency out of the row's price, or finds it in another of its cells. Empty where the row has none.
std::string take_currency_of_row(const CsvTable& table, CsvRow& row) {
  std::string& price = row.cells[price_column];
  const std::string& stated = row.cells[currency_column];
  std::string bare = price;
  std::string marked = take_currency(bare);
  // Many currencies are written with this sign, and csv_number reads it.
  const bool any_dollar =
      price.starts_with('$') || (marked == "USD" && price.ends_with('$') && !scan::contains(scan::lower(price), "us"));
  if (marked != "USD") price = bare;
  if (!stated.empty()) {
    const std::string code = currency_code(stated);
    if (code.empty())
      refuse_cell(table, row, currency_column, "it is not a currency", "use a code of three letters, like EUR");
    const bool agree =
        marked.empty() || marked == code || (any_dollar && code.ends_with('D')) || (marked == "JPY" && code == "CNY");
    if (!agree) refuse_cell(table, row, currency_column, "the price is marked as " + marked, "keep one of the two");
    return code;
  }
  if (!marked.empty() && !any_dollar) return marked;
  for (const std::string& cell : row.whole) {
    const std::string lowered = scan::lower(cell);
    const bool speaks_of_it =
        !currency_named(cell).empty() || lowered.starts_with("in ") || scan::contains(lowered, " in ");
    if (std::string code = speaks_of_it ? currency_mentioned("in " + cell) : ""; !code.empty()) return code;
  }
  return any_dollar ? "$" : "";
}

double usd_for_one(const CsvTable& table, const CsvRow& row, const std::string& currency, const ExchangeRates& rates) {
  if (currency == "USD") return 1;
  const auto rate = rates.find(currency);
  if (rate == rates.end()) {
    refuse_cell(table, row, price_column, fmt::format("it is in {}, and not in US dollars", currency),
                exchange_rate_remedy(currency));
  }
  return rate->second;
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
                         csv_cell(printable(item.price.label())), csv_cell(printable(item.description)));
  }
  return sheet;
}

Quotes read_price_sheet(std::string_view text, const std::string& file, const std::vector<std::string>& own_gpus,
                        const ExchangeRates& rates) {
  CsvTable table = read_csv(text, file, sheet_columns(), true);
  const std::string usual_currency = currency_of_sheet(table);
  std::vector<std::string> currencies;
  for (CsvRow& row : table.rows) {
    std::string own = stands_for_no_price(row.cells[price_column]) || row.cells[item_column].empty()
                          ? ""
                          : take_currency_of_row(table, row);
    if (own == "$") own = usual_currency.ends_with('D') ? usual_currency : "USD";
    currencies.push_back(own.empty() ? usual_currency : own);
  }
  table.decimal_mark = infer_decimal_mark(table);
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
    const double price = read_sheet_price(table, row);
    if (is_untouched_row(row, item, price)) continue;
    refuse_split_price(table, row, item, price);
    const double usd = price * usd_for_one(table, row, currencies[&row - table.rows.data()], rates);
    if (usd > dearest_quote_usd) refuse_cell(table, row, price_column, "it is not a price", "write what one costs");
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
