#include "scenarios/import/price_sheet.hpp"

#include <doctest/doctest.h>

#include "tests/reading.hpp"
#include "tests/scenarios/priced_cluster.hpp"

namespace rackcast {
namespace {

TEST_CASE("the price sheet reads back, and only edited rows become quotes") {
  PricedCluster priced = priced_h100s(64);
  std::string sheet = write_price_sheet(priced.bill());
  CHECK(read_price_sheet(sheet, "quotes.csv").empty());

  const double listed = priced.bill().capital_usd();
  sheet.replace(sheet.find("255237"), 6, "\"$250,237.00\"");
  priced.economics.cost.quotes = read_price_sheet(sheet, "quotes.csv");
  CHECK(priced.bill().capital_usd() == listed - 64 * 5000);
  CHECK(priced.bill().items[0].price.basis == PriceBasis::quote);
  CHECK(read_price_sheet(write_price_sheet(priced.bill()), "quotes.csv") == priced.economics.cost.quotes);
}

TEST_CASE("the price sheet survives a spreadsheet") {
  const Quotes expected{{"nic-roce-400g", 1499.5}, {"rack-air", 4000}};
  CHECK(read_price_sheet("Offer of 3 May;;\n;;\nQuantity;Item;Unit price (USD)\n8;NIC RoCE 400G;1.499,50\n;;\n"
                         "1;rack-air;4.000\n2;fibre-cable;n/a\n;Total;15.996,00\n",
                         "quotes.csv") == expected);
  CHECK(read_price_sheet("item,unit_usd\nnic-roce-400g,\"$1,499.50\"\nrack-air,\"4,000\"\nValid for a month\n",
                         "quotes.csv") == expected);
}

TEST_CASE("a price sheet's fault is named with its row") {
  for (const char* text :
       {"item;price\n\nrack-air;4.000\n", "item,price\n\nrack-air,4.000\n", "item,price\n\nrack-ait,40\n",
        "item,price\n\nrack-air,-4\n", "item,price\n\nrack-air,４０\n", "item,price\nrack-air,4\nrack-air,5\n",
        "item,price\n\nserver-8x-h100-smx,4\n", "item,price\n\n,4\nrack-air,5\n"}) {
    CAPTURE(text);
    CHECK_REFUSED(read_price_sheet(text, "quotes.csv"), "row 3");
  }
  CHECK_REFUSED(read_price_sheet("item,price\nrack-ait,40\n", "quotes.csv"), "rack-air");
}

TEST_CASE("a quote for a part that the cluster lacks is pointed out") {
  const Bill bill = priced_h100s(4, R"({"cost": {"prices": {"nic-roce-400g": 900}}})").bill();
  CHECK(bill.warnings.at(0).find("nic-roce-400g") != std::string::npos);
}

}  // namespace
}  // namespace rackcast
