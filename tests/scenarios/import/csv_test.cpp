#include "scenarios/import/csv.hpp"

#include "tests/reading.hpp"

using namespace rackcast;

namespace {

CsvTable read_item_prices(const std::string& text) {
  return read_csv(text, "f.csv", {{{"item"}}, {{"unit_usd", "price"}}, {{"note"}, false}});
}

double first_item_price(const std::string& text) {
  const CsvTable table = read_item_prices(text);
  return csv_number(table, table.rows.at(0), 1).value();
}

}  // namespace

TEST_CASE("a CSV header is found under titles, with any separator") {
  for (const std::string text :
       {"Quote, May\n\nUnit (USD),Item\n,\n12.5,\"a \"\"b\"\",c\"\n",
        "sep=;\nQuote\n\nPRICE;item;\n;;\n12,5;\"a \"\"b\"\",c\";\n", "Quote\n\nprice\titem\n\n 12.5 \ta \"b\",c"}) {
    const CsvTable table = read_item_prices(text);
    REQUIRE(table.rows.size() == 1);
    CHECK(table.rows[0].number == 5);
    CHECK(table.rows[0].cells[0] == "a \"b\",c");
    CHECK(table.rows[0].cells[2].empty());
    CHECK(csv_number(table, table.rows[0], 1) == 12.5);
  }
}

TEST_CASE("a broken CSV is refused by row") {
  CHECK_REFUSED(read_item_prices("a,b\n1,2"), "header item,unit_usd");
  CHECK_REFUSED(read_item_prices("item,price\nnic,1,499"), "row 2: it has 3 cells");
  CHECK_REFUSED(read_item_prices("item,price\nnic,1\n\"gpu,2\n"), "row 3: a quote is never closed");
  CHECK_REFUSED(read_item_prices("item,price,Price\n"), "two columns");
}

TEST_CASE("cells hold numbers as people write them") {
  for (const std::string cell :
       {"1499", "$1,499.00", "1.499,00", "1 499", "1\u00A0499,0 USD", "1'499", "1.499e3", "$1,499"}) {
    CHECK_MESSAGE(first_item_price("item;price\nnic;" + cell) == 1499, cell);
  }
  CHECK(first_item_price("item;price\nnic;0,499") == 0.499);
  CHECK(first_item_price("item,price\nnic,\"1,499\"") == 1499);
  CHECK(first_item_price("item;price\nnic;1.499\ngpu;2,5") == 1499);
  CHECK(first_item_price("item;price\nnic;1.499\ngpu;2.5") == 1.499);
  CHECK_REFUSED(first_item_price("item;price\nnic;1,499"), "row 2, price = 1,499: it could be 1499 or 1.499");
  CHECK_REFUSED(first_item_price("item;price\nnic;12 €"), "not in US dollars");
  for (const std::string cell : {"tbd", "1,2,3", "nan", "--5", "12 34"}) {
    CHECK_REFUSED(first_item_price("item;price\nnic;" + cell), "not a number");
  }
}

TEST_CASE("comments and fences are passed over, but a spreadsheet's error is a cell") {
  CHECK(read_item_prices("```csv\nitem,price\n# March\nnic,5\n```\n").rows.size() == 1);
  CHECK_REFUSED(first_item_price("price,item\n#DIV/0!,nic\n5,gpu"), "row 2, price = #DIV/0!");
}

TEST_CASE("a written cell is never a formula, and reads back") {
  CHECK(csv_cell("=1+1") == "'=1+1");
  CHECK(csv_cell(" @SUM(A1)") == "' @SUM(A1)");
  CHECK(csv_cell("-1.5") == "-1.5");
  for (const std::string text : {"=A1,\"b\"", "-2+3", "two\nlines", "a;=b"}) {
    CHECK(read_item_prices("item,price\n" + csv_cell(text) + ",1").rows.at(0).cells[0] == text);
  }
}
