#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "models/cost/lifetime.hpp"
#include "scenarios/import/price_sheet.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/parts.hpp"
#include "scenarios/study/result_json.hpp"
#include "tests/reading.hpp"
#include "tests/scenarios/scenario_helpers.hpp"

namespace rackcast {
namespace {

using reading::near;
using scenario_tests::small_with;

Bill quoted_bill(const std::vector<std::string>& sets) { return bill_of_cluster(small_with(sets)); }

std::string warnings_of_bill(const Bill& bill) {
  std::string all;
  for (const std::string& warning : bill.warnings) all += warning + "\n";
  return all;
}

double sum_of_items(const Json& cost) {
  double sum = 0;
  for (const Json& item : cost["items"]) sum += item["total_usd"].get<double>();
  return sum;
}

TEST_CASE("a quote's total is the capital, and every figure follows it") {
  const Json listed = result_json(evaluate(small_with({})))["cost"];
  const Json quoted = result_json(evaluate(small_with({"cost.quote_usd=500000"})))["cost"];
  CHECK(quoted["capital_usd"] == 500'000);
  CHECK(sum_of_items(quoted) == near(500'000));
  CHECK(quoted["network_usd"].get<double>() / 500'000 ==
        near(listed["network_usd"].get<double>() / listed["capital_usd"].get<double>()));
  // 500,000 x 0.95 / 4 years / 7,008 hours.
  CHECK(quoted["breakdown_usd_per_hour"]["depreciation"].get<double>() == near(16.944920, 1e-6));
  CHECK(quoted_bill({"cost.quote_usd=500000"}).network_usd() == near(quoted["network_usd"].get<double>()));

  const Bill both = quoted_bill({"cost.quote_usd=500000", "cost.prices.server-8x-h100-sxm=200000"});
  CHECK(both.usd(PartKind::server) == 400'000);
  CHECK_MENTIONS(warnings_of_bill(quoted_bill({"cost.quote_usd=20e6"})), "check that it is for this whole cluster");
}

TEST_CASE("a quote covers only the groups that are bought") {
  const Json cost = result_json(evaluate(small_with(
      {R"(cluster={"nodes": null, "node": null, "groups": {"old": {"nodes": 2, "node": "dgx-a100", "tenure": "kept"},
                   "new": {"nodes": 2, "node": "dgx-h100"}}})",
       "workload.group=new", "cost.quote_usd=600000"})))["cost"];
  CHECK(sum_of_items(cost) == near(600'000));
  CHECK(cost["groups"][0]["capital_usd"] == 0);
  CHECK(cost["groups"][1]["capital_usd"].get<double>() == near(600'000));
}

TEST_CASE("a quote in another currency needs its rate") {
  const std::string quote = R"(cost.quote={"amount": 400000, "currency": "eur"})";
  const Scenario scenario = small_with({quote, "cost.exchange_rates.EUR=1.25"});
  CHECK(bill_of_cluster(scenario).capital_usd() == 500'000);
  CHECK(bill_of_cluster(read_scenario(scenario_json(scenario))).capital_usd() == 500'000);
  CHECK_REFUSED(small_with({quote}), "cost.exchange_rates.EUR");
  CHECK_REFUSED(small_with({quote, "cost.exchange_rates.EUR=1.25", "cost.quote_usd=1e6"}), "keep one");
}

TEST_CASE("a rack-scale cluster is bought in whole racks") {
  const auto trays = [](int nodes, const std::string& more = "seed=1") {
    return quoted_bill({"cluster.node=gb200-nvl72", "cluster.nodes=" + std::to_string(nodes), more})
        .quantity(PartKind::server);
  };
  CHECK(trays(18) == 18);
  CHECK(trays(16) == 18);
  CHECK(trays(19) == 36);
  CHECK(trays(19, "cost.whole_racks=false") == 19);
  CHECK(trays(2) == 2);
  CHECK(trays(2, "cost.whole_racks=true") == 18);
}

TEST_CASE("the cost by year adds up to the lifetime's") {
  // $1,000 at 1% a month for 24 months is repaid at 47.0735 a month. After a year 529.82 is owed, so the first year's
  // interest is 564.88 - 470.18 = 94.70, and the second's 564.88 - 529.82 = 35.07. Support is 20 a year.
  CostSettings settings{.ownership = {.years = 2, .cost_of_capital = 0.12, .residual_value = 0}};
  const CostBasis basis{.server_usd = 1000};
  const std::vector<YearOfCost> years = cost_by_year(basis, settings);
  REQUIRE(years.size() == 2);
  CHECK(years[0].total_usd() == near(1114.70, 1e-5));
  CHECK(years[1].total_usd() == near(55.07, 2e-4));
  CHECK(lifetime_usd(basis, settings) == near(24 * 47.0735 + 40, 1e-6));

  // Without interest, over two years and a half: 1,000 + 50 of support, less 100 at the end.
  settings.ownership = {.years = 2.5, .cost_of_capital = 0, .residual_value = 0.1};
  CHECK(lifetime_usd(basis, settings) == near(950));
  CHECK(cost_by_year(basis, settings).at(2).total_usd() == near(10 - 100));

  const Json cost = result_json(evaluate(small_with({"cost.years=3.5"})))["cost"];
  double sum = 0;
  for (const Json& year : cost["by_year"]) sum += year["total_usd"].get<double>();
  CHECK(sum == near(cost["lifetime_usd"].get<double>()));
  CHECK(sum == near(cost["usd_per_hour"].get<double>() * 7008 * 3.5));
}

TEST_CASE("a price that a comma has split is refused by its cell") {
  CHECK_REFUSED(small_with({"cost.prices=prices-comma.csv"}), "row 2, unit_usd");
  for (const char* text :
       {"item,price,notes\nserver-8x-h100-sxm,$255,500.00,\n", "item,price,quantity\nnic-roce-400g,1,499\n",
        "item,quantity,price,notes\nfibre-cable,2,048,80\n"}) {
    CAPTURE(text);
    CHECK_REFUSED(read_price_sheet(text, "quotes.csv"), "split");
  }
  CHECK(read_price_sheet("item,price,quantity\nfibre-cable,75,128\n", "quotes.csv").at("fibre-cable") == 75);
}

TEST_CASE("a price in another currency is converted at the stated rate, or refused") {
  CHECK_REFUSED(small_with({"cost.prices=prices-euro.csv"}), "cost.exchange_rates.EUR");
  for (const char* text :
       {"item,unit_usd,currency\nrack-air,4000,EUR\n", "item;price\nrack-air;4.000,00 €\n",
        "item,price\nrack-air,eur 4000\n", "item,Unit price (EUR)\nrack-air,4000\n", "item,price €\nrack-air,4000\n",
        "item,price,notes\nrack-air,4000,euros\n", "All prices in euros\nitem,unit_usd\nrack-air,4000\n",
        "item,price\nrack-air,4000\nPrices in EUR without tax\n"}) {
    CAPTURE(text);
    CHECK_REFUSED(read_price_sheet(text, "quotes.csv"), "EUR");
    CHECK(read_price_sheet(text, "quotes.csv", {}, {{"EUR", 1.25}}).at("rack-air") == 5000);
  }
  for (const char* text : {"Euro Systems\nitem,price\nrack-air,4000\n", "item,price,currency\nrack-air,$4000,usd\n",
                           "Converted from EUR to USD\nitem,price\nrack-air,4000\n"}) {
    CAPTURE(text);
    CHECK(read_price_sheet(text, "quotes.csv", {}, {{"EUR", 1.25}}).at("rack-air") == 4000);
  }
  CHECK_REFUSED(read_price_sheet("item,price,currency\nrack-air,$4000,CAD\n", "quotes.csv"), "CAD");
}

TEST_CASE("a unit price far from the catalog's is doubted") {
  // 1,920,000 / 255,237.
  CHECK_MENTIONS(warnings_of_bill(quoted_bill({"cost.prices=prices-line-total.csv"})), "7.5 times");
  CHECK_MENTIONS(warnings_of_bill(quoted_bill({"cost.prices.server-8x-h100-sxm=480000"})), "line's total");
  CHECK_MENTIONS(warnings_of_bill(quoted_bill({"cost.prices.server-8x-h100-sxm=30000"})), "whole item");
  CHECK(quoted_bill({"cost.prices.server-8x-h100-sxm=330000"}).warnings.empty());
}

TEST_CASE("a design's power limit counts cooling") {
  const Design design = design_cluster(ScenarioFile::parse(
      R"({"workload": {"kind": "collective", "operation": "all-reduce", "sizes": ["1 MiB"]},
          "cost": {"pue": 1.5}, "design": {"power": "240 kW"},
          "cluster": {"nodes": 1, "node": "dgx-h100"}, "sweep": {"cluster.nodes": [8, 16]}})",
      scenario_tests::file_name));
  // A node is rated at about 11 kW with its share of the network, so 16 need 176 kW, and 264 kW with cooling.
  CHECK(design.over_power == 1);
  CHECK(design.points.at(0).site_power.value == near(1.5 * design.points[0].power.value));
}

}  // namespace
}  // namespace rackcast
