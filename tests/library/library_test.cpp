#include <doctest/doctest.h>

#include <rackcast/rackcast.hpp>

namespace {

using rackcast::Source;

// Behind a byte-order mark, as an editor may have saved it.
const Source offers = Source::from_text(
    "\xEF\xBB\xBF"
    R"({
  "workload": {"model": "gpt2", "sequence_length": 1024, "global_batch": 64, "tokens": 1e9, "plan": {"micro_batch": 4}},
  "cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}},
  "cost": {"kind": "rented", "usd_per_gpu_hour": 4},
  "variants": {
    "old": {"cluster": {"node": {"gpu": "a100-sxm-80gb"}}, "cost": {"usd_per_gpu_hour": 0.1}},
    "new": {}
  }})");

TEST_CASE("a prediction's figures agree with its scenario") {
  const rackcast::Prediction prediction = rackcast::predict(offers, {.sets = {"workload.global_batch=128"}});
  CHECK(prediction.tokens_per_s.value() * prediction.step_time_s.value() == doctest::Approx(128 * 1024));
  CHECK(prediction.usd_per_hour == doctest::Approx(8 * 4));
  CHECK(prediction.run_usd.value() == doctest::Approx(32 * prediction.run_time_s.value() / 3600));
  CHECK(prediction.usd_per_million_tokens.value() == doctest::Approx(prediction.run_usd.value() / 1000));
  CHECK_FALSE(prediction.capital_usd);
  CHECK(prediction.json.find("\"breakdown_s\"") != std::string::npos);
}

TEST_CASE("a ranking names the fastest and the cheapest") {
  // An A100 has a third of an H100's speed, and here a fortieth of its rent.
  const rackcast::Ranking ranking = rackcast::rank_variants({offers}, {.threads = 1});
  REQUIRE(ranking.predictions.size() == 2);
  CHECK(ranking.predictions[ranking.fastest].name == "new");
  CHECK(ranking.predictions[ranking.cheapest].name == "old");
  CHECK(ranking.json.find("\"verdict\"") != std::string::npos);
}

TEST_CASE("bad input is a ScenarioError that says what to do") {
  using doctest::Contains;
  using rackcast::ScenarioError;
  CHECK_THROWS_WITH_AS(rackcast::predict(Source::from_file("absent.json")), Contains("absent.json"), ScenarioError);
  CHECK_THROWS_WITH_AS(rackcast::predict(offers, {.sets = {"cluster.node.gpu=h100-smx"}}), Contains("h100-sxm"),
                       ScenarioError);
  CHECK_THROWS_WITH_AS(rackcast::rank_variants({}), Contains("at least one"), ScenarioError);
  CHECK_THROWS_WITH_AS(rackcast::rank_variants({offers}, {.threads = -1}), Contains("threads"), ScenarioError);
}

}  // namespace
