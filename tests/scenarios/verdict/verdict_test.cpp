#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/schema/profile_file.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/result_json.hpp"
#include "tests/scenarios/scenario_helpers.hpp"

namespace rackcast::scenario_tests {
namespace {

Comparison weigh(const std::string& variants, const std::vector<std::string>& sets = {}) {
  return compare(small_file("\"variants\": " + variants, sets).variants());
}

const Overturn& overturn_by(const Verdict& verdict, const std::string& input) {
  const auto found = std::ranges::find(verdict.overturns, input, &Overturn::input);
  REQUIRE_MESSAGE(found != verdict.overturns.end(), input);
  return *found;
}

std::string setting(const std::string& key, double value) { return key + "=" + std::to_string(value); }

constexpr const char* three_rents =
    R"({"a": {"cost": {"usd_per_gpu_hour": 2.04}}, "b": {"cost": {"usd_per_gpu_hour": 2}},
                                        "c": {"cost": {"usd_per_gpu_hour": 3}}})";

}  // namespace

TEST_CASE("each difference adds its spread to a ratio, in quadrature") {
  const RunTraits one{.gpu = "h100-sxm", .architecture = "hopper", .gpus = 8, .speed = 1, .exposed = 0.1};
  RunTraits other = one;
  const Profile profile{
      .pair_spreads = {{"training", {{"site", 0.03}, {"size", 0.02}, {"traffic", 0.6}, {"gpu", 0.04}}}}};
  const auto spread = [&] {
    return combined_spread(differences_between(one, other), spreads_for("training", profile));
  };
  CHECK(spread() == doctest::Approx(0.03));
  // Four doublings at the same pace a GPU: 0.03² + 4 × 0.02² = 0.05².
  other.gpus = 128;
  other.speed = 16;
  CHECK(spread() == doctest::Approx(0.05));
  // A fifth more of the step waits for traffic: 0.05² + (0.2 × 0.6)² = 0.13².
  other.exposed = 0.3;
  CHECK(spread() == doctest::Approx(0.13));
  other = one;
  other.gpu = "h200-sxm";
  CHECK(spread() == doctest::Approx(0.05));
}

TEST_CASE("a workload without pairs takes training's spreads, widened by its own errors") {
  const Profile profile{.errors = {{.workload = "training", .log_error = 0.05}, {.workload = "rl", .log_error = -0.15}},
                        .pair_spreads = {{"training", {{"site", 0.03}, {"gpu", 0.04}}}}};
  CHECK(spreads_for("rl", profile)[0] == 0.03);
  CHECK(spreads_for("rl", profile)[1] == doctest::Approx(0.12));
  CHECK(spreads_for("trace", profile)[1] == 0.04);
}

TEST_CASE("two sites with the same hardware differ, also under a profile that has no pairs") {
  const Comparison comparison = weigh(R"({"a": {}, "b": {"cluster": {"profile": {"version": 1, "errors": []}}}})");
  const Json results = comparison_json(comparison).at("results");
  CHECK(results[0].at("against_first").at("cost_interval") == Json::array({1.0, 1.0}));
  const Json& ratios = results[1].at("against_first");
  const double site = shipped_profile()->pair_spreads.at("training").at("site");
  CHECK(ratios.at("speed") == 1);
  CHECK(ratios.at("speed_interval")[1].get<double>() == doctest::Approx(std::exp(site)));
  CHECK(ratios.at("cost_interval")[0].get<double>() == doctest::Approx(std::exp(-site)));
  check_says(comparison.verdict.headline(), {"Choose a or b"});
  check_refused({R"(cluster.profile={"pair_spreads": {"training": {"sight": 0.1}}})"},
                {"pair_spreads.training.sight", "site"});
}

TEST_CASE("networks that take the same time have the same error bars, measured or not") {
  const Comparison comparison = weigh(R"({"a": {}, "b": {"cluster": {"fabric": {"technology": "roce"}}},
                                          "c": {"cluster": {"fabric": {"technology": "ultra-ethernet"}}}})",
                                      {"workload.global_batch=4096"});
  const auto own_width = [&](std::size_t index) {
    const auto& outcome = std::get<TrainingOutcome>(comparison.results[index].outcome);
    return outcome.high / outcome.low;
  };
  const auto width = [&](std::size_t index) {
    const Ratio& speed = comparison.verdict.against_first[index].speed;
    return speed.high / speed.low;
  };
  CHECK(own_width(1) == doctest::Approx(own_width(0)));
  CHECK(own_width(2) == doctest::Approx(own_width(0)));
  CHECK(width(2) == doctest::Approx(width(1)).epsilon(1e-3));
}

TEST_CASE("costs that cannot be told apart form a tier, and a measurement would settle them") {
  const Verdict verdict = weigh(three_rents, {"cost.kind=rented"}).verdict;
  CHECK(verdict.cost_tiers == Tiers{{1, 0}, {2}});
  CHECK(verdict.speed_tiers == Tiers{{0, 1, 2}});
  CHECK(verdict.against_first[2].cost.value == doctest::Approx(3 / 2.04));
  check_says(verdict.headline(), {"Choose b", "close call", "a costs 2.0% more"});
  CHECK(overturn_by(verdict, "rent").flips_at.value_or(0) == doctest::Approx(2));
  CHECK(overturn_by(verdict, "speed").flips_at.value_or(0) == doctest::Approx(1.02));
  check_says(verdict.reason(), {"One measurement", "1.020 times as fast"});
}

TEST_CASE("at the price or the utilization that overturns a verdict, the two cost the same") {
  const std::string variants = R"({"own": {}, "dear": {"cost": {"quote_usd": 9e5}},
                                   "rent": {"cost": {"kind": "rented", "usd_per_gpu_hour": 9}}})";
  const Verdict verdict = weigh(variants).verdict;
  REQUIRE(verdict.advice.choice == 0);
  REQUIRE(verdict.advice.rival == 1);
  const Overturn& price = overturn_by(verdict, "price");
  CHECK(price.value == doctest::Approx(9e5));
  const Verdict cut = weigh(variants, {setting("variants.dear.cost.quote_usd", price.flips_at.value_or(1))}).verdict;
  CHECK(cut.against_first[1].cost.value == doctest::Approx(1));
  const Overturn& use = overturn_by(verdict, "utilization");
  CHECK(use.winner == 2);
  const Verdict idle = weigh(variants, {setting("cost.utilization", use.flips_at.value_or(1))}).verdict;
  CHECK(idle.against_first[2].cost.value == doctest::Approx(1).epsilon(1e-4));
}

TEST_CASE("at the mix that overturns a verdict, the two cost the same") {
  // The cheap cluster's one slow NIC holds back only the job that crosses nodes.
  const std::string variants = R"({"wide": {"cost": {"usd_per_gpu_hour": 2.2}},
      "thin": {"cluster": {"node": {"nics": 1, "nic_rate": "25 Gb/s"}}, "cost": {"usd_per_gpu_hour": 2}}})";
  const auto under = [&](double share) {
    const Json job = parse_json(R"({"model": "gpt2", "sequence_length": 1024, "global_batch": 64, "plan": {}})", "");
    Json jobs{{"small", {{"share", share}, {"workload", job}}}, {"large", {{"share", 1 - share}, {"workload", job}}}};
    jobs["small"]["workload"]["gpus"] = 8;
    const Json mix{{"kind", "mix"}, {"jobs", jobs}};
    return weigh(variants, {"cost.kind=rented", "workload=" + mix.dump()}).verdict;
  };
  const Verdict verdict = under(0.5);
  REQUIRE(verdict.advice.choice == 0);
  const Overturn& mix = overturn_by(verdict, "mix");
  CHECK(mix.job == "small");
  CHECK(under(mix.flips_at.value_or(0)).against_first[1].cost.value == doctest::Approx(1).epsilon(1e-4));
  const Ratio& cost = verdict.against_first[1].cost;
  CHECK(cost.high / cost.value > std::exp(shipped_profile()->pair_spreads.at("training").at("site")));
}

TEST_CASE("each value of a factor is taken at its best setting of the other keys") {
  const Verdict verdict = weigh(R"({
      "a": {"cost": {"usd_per_gpu_hour": 2}},
      "b": {"cost": {"usd_per_gpu_hour": 2}, "cluster": {"stragglers": {"clock_speed": 0.5}}},
      "c": {"cost": {"usd_per_gpu_hour": 3}, "cluster": {"stragglers": {"clock_speed": 1}}},
      "d": {"cost": {"usd_per_gpu_hour": 5}, "cluster": {"stragglers": {"clock_speed": 0.5}}}})",
                                {"cost.kind=rented"})
                              .verdict;
  REQUIRE(verdict.factors.size() == 2);
  const Factor& clock = *std::ranges::find(verdict.factors, "cluster.stragglers.clock_speed", &Factor::key);
  // A default is the same value as one that states it.
  REQUIRE(clock.values.size() == 2);
  CHECK(clock.values[0].variants == std::vector<std::size_t>{0, 2});
  CHECK(clock.values[1].cheapest == 1);
  CHECK(clock.values[1].cost.value == verdict.against_first[1].cost.value);
  const Factor& rent = *std::ranges::find(verdict.factors, "cost.usd_per_gpu_hour", &Factor::key);
  CHECK(rent.values[1].cost.value == doctest::Approx(1.5));
  // $5 is met only on slow clocks, where the same cluster also rents at $2.
  CHECK(rent.values[2].like_for_like.value_or(Factor::Range{}).most == doctest::Approx(2.5));
  CHECK(rent.values[2].cost.value > 2.6);
}

TEST_CASE("keys that always change together are not given a worth each") {
  const Verdict verdict =
      weigh(R"({"a": {}, "b": {"cluster": {"node": {"gpu": "h200-sxm"}, "fabric": {"technology": "roce"}}}})").verdict;
  REQUIRE(verdict.factors.size() == 2);
  CHECK(verdict.factors[0].key == "cluster.node.gpu");
  CHECK(verdict.factors[0].changes_with == std::vector<std::string>{"cluster.fabric.technology"});
  check_says(tangled_keys_sentence(verdict.factors), {"GPU or network alone"});
}

TEST_CASE("one that is surely faster for nearly the same cost is recommended") {
  const Verdict verdict =
      weigh(R"({"small": {"cluster": {"nodes": 1}}, "large": {}})", {"cost.kind=rented", "workload.global_batch=4096"})
          .verdict;
  CHECK(verdict.cheapest == 0);
  CHECK(verdict.advice.choice == 1);
  CHECK(overturn_by(verdict, "time").winner == 0);
}

TEST_CASE("where no variant does what was asked, none is recommended") {
  const Comparison comparison = weigh(R"({"a": {}, "b": {"cluster": {"nodes": 1}}})",
                                      {R"(cluster.node.gpu={"base": "b200", "memory": "1 GiB"})"});
  const Json verdict = comparison_json(comparison).at("verdict");
  CHECK(verdict.at("recommended").is_null());
  CHECK(verdict.at("cost_tiers").empty());
  CHECK(verdict.at("overturned_by").empty());
  check_says(verdict.at("reason"), {"none is recommended", "a does not fit", "b does not fit"});
}

TEST_CASE("a job that pays for its share leaves each cluster with one price") {
  const Comparison comparison = weigh(R"({"a": {}, "b": {"cost": {"quote_usd": 4e6}}})",
                                      {"cost.charge_idle_gpus=false", "cluster.nodes=8", "workload.gpus=16"});
  const Decisions& decisions = comparison.decisions;
  const auto basis = [&](std::size_t index) { return comparison.results[index].economics.cost.basis; };
  REQUIRE(comparison.results[0].economics.cost.charged_share == 0.25);
  for (const CostCurve& curve : decisions.curves) CHECK(curve.initial_usd == basis(curve.candidate).capital_usd());
  int prices = 0;
  for (const Sensitivity& input : decisions.sensitivities) {
    if (input.unit != "usd") continue;
    const CostBasis whole = basis(input.input.ends_with("of a") ? 0 : 1);
    CHECK(input.value == (input.input.starts_with("network") ? whole.network_usd : whole.server_usd));
    ++prices;
  }
  CHECK(prices > 0);
  const Overturn& price = overturn_by(comparison.verdict, "price");
  CHECK(price.value == basis(price.winner).capital_usd());
}

}  // namespace rackcast::scenario_tests
