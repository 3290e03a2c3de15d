#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/catalog/price_list.hpp"
#include "scenarios/schema/economics_keys.hpp"
#include "scenarios/study/decisions.hpp"
#include "sim/error.hpp"
#include "tests/scenarios/priced_cluster.hpp"

namespace rackcast {
namespace {

doctest::Approx to_the_cent(double usd) { return doctest::Approx(usd).epsilon(0.02 / usd); }

JobOutput training_output(double tokens_per_s = 1e6) { return {tokens_per_s, "tokens", days(30), Bytes{1e12}, {10}}; }

TEST_CASE("the cost of ownership worked by hand in docs/cost.md") {
  const PricedCluster priced = priced_h100s(128);
  const Bill bill = priced.bill();
  // 1,024 x 1,499 + 48 x 36,000 + 4,096 x 600 + 2,048 x 80
  CHECK(bill.network_usd() == 5'884'416);
  // ... + 128 x 255,237 + 2,048 x 400 + 32 x 5,000 + 128 x 2,552
  CHECK(bill.capital_usd() == 39'860'608);
  // 128 x 10,000 + 1,024 x 25 + 48 x 747 + 4,096 x 8.5 + 2,048 x 10
  CHECK(bill.power().value == 1'396'752);

  const HourlyCost hourly = priced.assess().cost.hourly;  // 7,008 used hours a year, 584 a month
  CHECK(hourly.depreciation == to_the_cent(1350.87));     // 39,860,608 x 0.95 / 4 / 7,008
  CHECK(hourly.financing == to_the_cent(254.86));         // 39,860,608 x 0.0235256 / 584 - 1,350.87
  CHECK(hourly.space == to_the_cent(466.26));             // 1,396.752 x 194.95 / 584
  CHECK(hourly.support == to_the_cent(113.76));           // 39,860,608 x 0.02 / 7,008
  CHECK(hourly.staff == to_the_cent(73.06));              // 1,024 x 500 / 7,008
  CHECK(hourly.power == to_the_cent(109.84));             // (716.8 x 0.915 + 679.952 x 0.6) x 1.25 x 0.0826
  CHECK(hourly.total() == to_the_cent(2368.65));
}

TEST_CASE("1,024 H100 cost what analysts and a published bill say") {
  const PricedCluster priced = priced_h100s(128, R"({"cost": {"utilization": 1}})");
  CHECK(priced.assess().cost.usd_per_gpu_hour() > 1.2);
  CHECK(priced.assess().cost.usd_per_gpu_hour() < 2.2);
  const Bill bill = priced.bill();
  CHECK(std::abs((bill.network_usd() - bill.usd(PartKind::nic)) / 4.35e6 - 1) < 0.2);
}

TEST_CASE("a result's lines sum to its totals, and its run follows from its goodput") {
  Json result;
  add_economics_json(result, priced_h100s(40).assess(training_output()));
  const Json& cost = result["cost"];
  double capital = 0, hourly = 0;
  for (const Json& item : cost["items"]) capital += item["quantity"].get<double>() * item["unit_usd"].get<double>();
  for (const Json& line : cost["breakdown_usd_per_hour"]) hourly += line.get<double>();
  const double goodput = result["goodput"];
  CHECK(cost["capital_usd"].get<double>() == doctest::Approx(capital));
  CHECK(cost["usd_per_hour"].get<double>() == doctest::Approx(hourly));
  CHECK(goodput < 1);
  CHECK(result["run_time_s"].get<double>() == doctest::Approx(30 * 86400 / goodput));
  CHECK(cost["run_usd"].get<double>() == doctest::Approx(hourly * 720 / goodput));
  CHECK(cost["usd_per_million_tokens"].get<double>() == doctest::Approx(hourly / 3600 / goodput));
}

TEST_CASE("less oversubscription never costs less") {
  for (const char* fabric :
       {R"("technology": "infiniband")", R"("technology": "roce", "rail_optimized": false)",
        R"("topology": "dragonfly")", R"("topology": "dragonfly+")", R"("topology": "rail-only")"}) {
    for (const int nodes : {2, 9, 33, 64, 100, 256, 300, 1024}) {
      double dearer = 1e30;
      for (const double ratio : {1.0, 1.5, 2.0, 3.0, 4.0, 7.0, 8.0}) {
        const std::string cluster =
            fmt::format(R"({{"nodes": {}, "node": {{"gpu": "h100-sxm"}}, "fabric": {{{}, "oversubscription": {}}}}})",
                        nodes, fabric, ratio);
        CAPTURE(cluster);
        const double capital = priced_cluster(cluster).bill().capital_usd();
        CHECK(capital <= dearer);
        dearer = capital;
      }
    }
  }
}

TEST_CASE("a rented cluster costs its rate times its GPUs") {
  const PricedCluster rented = priced_h100s(4, R"({"cost": {"kind": "rented", "usd_per_gpu_hour": 4}})");
  CHECK(rented.assess().cost.usd_per_hour == 128);
  CHECK(rented.assess({}, 8).cost.usd_per_hour == 128);
  CHECK(priced_h100s(4, R"({"cost": {"usd_per_gpu_hour": 4, "charge_idle_gpus": false}})")
            .assess({}, 8)
            .cost.usd_per_hour == 32);
  CHECK(priced_h100s(1, R"({"cost": {"provider": "AWS"}})").assess().cost.usd_per_hour == doctest::Approx(8 * 6.88));
  // A reservation is paid in the unused half of the hours too.
  CHECK(priced_h100s(1, R"({"cost": {"term": "reserved-3y", "usd_per_gpu_hour": 2, "utilization": 0.5}})")
            .assess()
            .cost.usd_per_hour == 32);
  CHECK_THROWS_AS(priced_h100s(1, R"({"cost": {"provider": "lambda", "term": "spot"}})").assess(), InputError);
}

TEST_CASE("a spot preemption is a failure") {
  const EconomicsResult spot =
      priced_h100s(14, R"({"cost": {"term": "spot"}, "reliability": {"node_mtbf": "14 days"}})")
          .assess(training_output());
  CHECK(spot.reliability.failures_per_day() == doctest::Approx(14.0 / 14 + 14.0 / 7));
}

TEST_CASE("16,384 H100 see Llama 3's 419 interruptions in 54 days") {
  CHECK(std::abs(priced_h100s(2048).assess(training_output()).reliability.failures_per_day() * 54 / 419 - 1) < 0.02);
}

TEST_CASE("stated times are all that lowers goodput") {
  const PricedCluster priced = priced_h100s(480, R"({"storage": "nas", "reliability": {"node_mtbf": "200 days",
      "restart_time": "1 h", "checkpoint_time": "6 min", "checkpoint_interval": "1 h"}})");
  // A failure every 10 h: 0.1 / e^0.1 / (e^0.11 - 1).
  CHECK(std::abs(priced.assess(training_output()).goodput - 0.778) < 0.002);
}

TEST_CASE("an asynchronous checkpoint blocks only for PCIe") {
  // 1 TB over 32 links of 64 GB/s is 0.488 s, and at 4 GB/s to storage 250 s.
  CHECK(priced_h100s(4).assess(training_output()).reliability.process.checkpoint.value == doctest::Approx(250.488));
  const FailureProcess process = priced_h100s(4, R"({"reliability": {"asynchronous_checkpoints": true}})")
                                     .assess(training_output())
                                     .reliability.process;
  CHECK(process.checkpoint.value == doctest::Approx(0.48828));
  CHECK(process.checkpoint_lag.value == doctest::Approx(250));
}

TEST_CASE("a job that makes no progress is told so") {
  const EconomicsResult result =
      priced_h100s(128, R"({"reliability": {"node_mtbf": "1 min"}})").assess(training_output());
  CHECK(std::isfinite(*result.cost.run_usd));
  REQUIRE(result.warnings.size() == 1);
  CHECK(result.warnings[0].find("no progress") != std::string::npos);
}

TEST_CASE("every GPU of the catalog has a price and a rent, and any other an estimate") {
  for (const CatalogEntry& gpu : catalog_section("gpus")) {
    CAPTURE(gpu.name);
    const PricedCluster priced = priced_cluster(fmt::format(R"({{"nodes": 2, "node": {{"gpu": "{}"}}}})", gpu.name));
    CHECK(has_listed_server(priced.cluster.node.gpu));
    CHECK(priced.assess().cost.rent.usd > 0);
  }
  PricedCluster unknown = priced_h100s(1);
  unknown.cluster.node.gpu.name = "Next GPU";
  const Bill bill = unknown.bill();
  CHECK(bill.items[0].item == "server-8x-next-gpu");
  CHECK(bill.items[0].price.basis == PriceBasis::estimate);
  CHECK(bill.warnings.size() == 1);
}

TEST_CASE("racks fill to their power, and warn where air will not do") {
  CHECK(priced_h100s(16).bill().racks.nodes_per_rack == 4);  // 45 kW over 10.2
  CHECK(priced_h100s(16).bill().warnings.empty());
  const Bill dense = priced_h100s(16, R"({"cost": {"rack_power": "90 kW"}})").bill();
  CHECK(dense.racks.count == 2);
  CHECK(dense.warnings.at(0).find("liquid") != std::string::npos);
}

TEST_CASE("the keys read back as they are written") {
  PricedCluster priced =
      priced_h100s(4, R"({"cost": {"years": 3, "prices": {"Rack Air": 1}}, "storage": {"kind": "nas"},
      "reliability": {"spare_nodes": 0, "checkpoint_interval": "auto"}, "loader": {"bytes_per_sample": "1 MB"}})");
  const std::string written =
      write_keys([&](Keys& keys) { declare_economics(keys, priced.economics, {priced.cluster.node.gpu.name}); }).dump();
  const PricedCluster again = priced_h100s(4, written);
  CHECK(again.economics.storage.client_rate == gigabytes_per_second(2));
  CHECK(again.economics.cost.quotes == Quotes{{"rack-air", 1}});
  CHECK(again.assess(training_output()).cost.run_usd == priced.assess(training_output()).cost.run_usd);
  CHECK_THROWS_WITH_AS(priced_h100s(4, R"({"cost": {"prices": {"fiber-cable": 1}}})"), doctest::Contains("fibre-cable"),
                       InputError);
}

// One GPU whose only cost is its capital: 35,040 dollars over 4 years of 8,760 hours is a dollar an hour.
EconomicsResult bare_candidate(double capital_usd, double speed, double rent = 0) {
  EconomicsResult result;
  result.output.per_second = speed;
  result.cost.basis = {.server_usd = capital_usd, .gpus = 1, .rent_usd_per_hour = rent};
  result.cost.settings = {.owned = rent == 0, .utilization = 1, .ownership = {4, 0, 0, 0, 1, 0, 0, 0}};
  return result;
}

Decisions decide_between(const EconomicsResult& first, const EconomicsResult& second) {
  return decide(std::vector<Candidate>{{"A", &first}, {"B", &second}});
}

TEST_CASE("a dearer cluster pays back with its extra work") {
  // 10% dearer and 20% faster: 3,504 dollars, at 0.2 x 730 a month.
  const Decisions decisions = decide_between(bare_candidate(35040, 100), bare_candidate(38544, 120));
  REQUIRE(decisions.paybacks.size() == 1);
  CHECK(decisions.paybacks[0].months.value_or(0) == doctest::Approx(24));
  // The verdict flips where B is only 10% faster.
  CHECK(decisions.cheapest == 1);
  CHECK(decisions.sensitivities.at(0).input == "speed of B");
  CHECK(decisions.sensitivities[0].flips_at.value_or(0) == doctest::Approx(110));
  CHECK(decisions.sensitivities.at(1).flips_at.value_or(0) == doctest::Approx(35040 * 1.2));

  Json document = parse_json(R"({"results": [{"cost": {}}, {"cost": {}}]})", "");
  add_decisions_json(document, decide_between(bare_candidate(35040, 100), bare_candidate(38544, 100)));
  CHECK(!document["results"][0]["cost"].contains("payback_months"));
  CHECK(document["results"][1]["cost"].at("payback_months").is_null());
}

TEST_CASE("interest lengthens a payback, or ends it") {
  // At 1% a month, twelve payments of 88.8488 repay 1,000.
  CHECK(months_to_repay(1000, 88.8488, 0.12).value_or(0) == doctest::Approx(12));
  CHECK(!months_to_repay(1000, 10, 0.12));
}

TEST_CASE("owning wins above the utilization at which it costs the rent") {
  const EconomicsResult owned = bare_candidate(35040, 100);
  CHECK(decide_between(owned, bare_candidate(0, 100, 4)).break_evens.at(0).utilization.value_or(0) ==
        doctest::Approx(0.25));
  CHECK(decide_between(owned, bare_candidate(0, 200, 4)).break_evens.at(0).utilization.value_or(0) ==
        doctest::Approx(0.5));
  CHECK(!decide_between(owned, bare_candidate(0, 100, 0.9)).break_evens.at(0).utilization);
  const Decisions decisions = decide_between(owned, bare_candidate(0, 100, 4));
  CHECK(decisions.curves.at(0).initial_usd == 35040);
  CHECK(decisions.curves.at(1).usd_per_month == doctest::Approx(4 * 730));

  PricedCluster priced = priced_h100s(16);
  priced.economics.cost.utilization = break_even_utilization(priced.assess().cost).value_or(1);
  CHECK(priced.assess().cost.usd_per_gpu_hour() == doctest::Approx(4.1));
}

}  // namespace
}  // namespace rackcast
