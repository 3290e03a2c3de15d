#include "scenarios/study/evaluate.hpp"

#include <nlohmann/json.hpp>

#include "scenarios/study/result_json.hpp"
#include "scenarios/verdict/wording.hpp"
#include "tests/scenarios/scenario_helpers.hpp"

namespace rackcast::scenario_tests {
namespace {

Comparison compare_variants(const std::string& variants, const std::vector<std::string>& sets = {}) {
  return compare(small_file("\"variants\": " + variants, sets).variants());
}

}  // namespace

TEST_CASE("a result's scenario, run again, gives the same figures") {
  std::vector<Scenario> scenarios = ScenarioFile::load("tests/fixtures/scenarios/version-1.json").variants();
  scenarios.push_back(small_with({"workload.plan=auto"}));
  scenarios.push_back(small_with({"workload.kind=collective", "workload.operation=permutation", "seed=5"}));
  for (const Scenario& scenario : scenarios) {
    const Json first = result_json(evaluate(scenario));
    const ScenarioFile copy = ScenarioFile::parse(json_text(first.at("scenario")), "elsewhere/copy.json");
    CHECK(json_text(result_json(evaluate(copy.base()))) == json_text(first));
  }
}

TEST_CASE("a training result's figures agree with each other") {
  const Json result = result_json(evaluate(small_with({"loader.cpu_time_per_sample=1 s"})));
  const double step = result.at("step_time_s");
  double parts = 0;
  for (const Json& part : result.at("breakdown_s")) parts += part.get<double>();
  CHECK(parts == doctest::Approx(step).epsilon(1e-9));
  // 64 samples of 1 s on 16 x 8 cores set the pace.
  CHECK(step == doctest::Approx(0.5));
  CHECK(result.at("tokens_per_s").get<double>() == doctest::Approx(64 * 1024 / step));
  CHECK(result.at("run_time_s").get<double>() ==
        doctest::Approx(1e10 / (64 * 1024) * step / result.at("goodput").get<double>()));
  CHECK(result.at("step_time_interval_s")[0].get<double>() < step);
  CHECK(result.at("step_time_interval_s")[1].get<double>() > step);
  CHECK(result.at("plan").at("data") == 16);
  CHECK(result.at("model").at("kv_bytes_per_token") == 2 * 12 * 768 * 2);
}

TEST_CASE("a profile changes the prediction") {
  const Seconds shipped = evaluate(small_with({"workload.model=llama-2-7b"})).summary.time;
  const Scenario slow = small_with({"workload.model=llama-2-7b", "cluster.profile=profile-version-1.json"});
  CHECK(evaluate(slow).summary.time > shipped * 1.05);
}

TEST_CASE("a model's refusal gets the file and the line") {
  const std::string text =
      "{\"cluster\": {\"nodes\": 2, \"node\": \"dgx-h100\"}, \"workload\": {\"model\": \"gpt2\",\n"
      "\"global_batch\": 70, \"sequence_length\": 128, \"plan\": {}}}";
  check_says(refusal_of([&] { evaluate(ScenarioFile::parse(text, "odd.json").base()); }),
             {"odd.json:2:1", "workload.global_batch", "64", "80"});
  check_says(refusal_of([] { evaluate(small_with({"workload=null"})); }), {"test.json", "workload", "missing"});
}

TEST_CASE("a verdict names the parts and the links that make the gap") {
  const Comparison comparison =
      compare_variants(R"({"slow": {"cluster": {"node": {"nics": 1, "nic_rate": "25 Gb/s"}}}, "fast": {}})");
  CHECK(comparison.verdict.fastest == 1);
  CHECK(comparison.verdict.cheapest == 1);
  CHECK_FALSE(comparison.verdict.too_close_to_call);
  check_says(comparison.verdict.reason(), {"fast is faster", "data-parallel communication", "node-leaf"});
  const Json json = comparison_json(comparison);
  CHECK(json.at("verdict").at("fastest") == "fast");
  CHECK(json.at("results").at(1).at("cost").at("payback_months").get<double>() > 0);
}

TEST_CASE("a verdict says why a change makes no difference") {
  const Verdict verdict =
      compare_variants(R"({"1:1": {}, "2:1": {"cluster": {"fabric": {"oversubscription": 2}}}})").verdict;
  CHECK(verdict.too_close_to_call);
  check_says(verdict.reason(), {"equally fast", "cluster.fabric.oversubscription", "beyond its leaf"});
  // Memory that the job does not fill changes nothing, and the reason is then the GPUs' own work.
  const Verdict roomier =
      compare_variants(R"({"a": {"cluster": {"node": {"gpu": {"base": "h100-sxm", "memory": "200 GB"}}}},
                           "b": {"cluster": {"node": {"gpu": {"base": "h100-sxm", "memory": "300 GB"}}}}})")
          .verdict;
  check_says(roomier.reason(), {"cluster.node.gpu.memory", "the first spends"});
}

TEST_CASE("failures count toward the verdict, and a plan that does not fit cannot win") {
  const Verdict failing = compare_variants(R"({"a": {"reliability": {"node_mtbf": "3 h"}}, "b": {}})").verdict;
  CHECK(failing.fastest == 1);
  check_says(failing.reason(), {"Failures and checkpoints"});
  const Verdict cramped =
      compare_variants(R"({"a": {"cluster": {"node": {"gpu": {"base": "b200", "memory": "1 GiB"}}}}, "b": {}})")
          .verdict;
  CHECK(cramped.fastest == 1);
  check_says(cramped.reason(), {"Only b fits"});
}

TEST_CASE("a price that cannot be had is no rival, in the verdict or in the decisions") {
  const Comparison comparison = compare_variants(
      R"({"a": {"cluster": {"node": {"gpu": {"base": "h100-sxm", "memory": "1 GiB"}}}, "cost": {"usd_per_gpu_hour": 1}},
          "b": {"cost": {"usd_per_gpu_hour": 2}}})",
      {"cost.kind=rented"});
  CHECK(comparison.verdict.cheapest == 1);
  CHECK(comparison.verdict.reason().find("cheaper") == std::string::npos);
  CHECK(comparison.decisions.cheapest == 1);
  CHECK(comparison.decisions.sensitivities.empty());
}

TEST_CASE("a collective is priced by its bytes, and not by the hour") {
  // A quarter of the rate for half of the rent: about twice the price for a byte.
  const Comparison comparison = compare_variants(
      R"({"slow": {"cluster": {"node": {"nic_rate": "25 Gb/s"}}, "cost": {"usd_per_gpu_hour": 1}},
          "fast": {"cluster": {"node": {"nic_rate": "100 Gb/s"}}, "cost": {"usd_per_gpu_hour": 2}}})",
      {"workload.kind=collective", "workload.operation=all_reduce", "cost.kind=rented"});
  CHECK(comparison.verdict.cheapest == 1);
  CHECK(comparison.decisions.cheapest == 1);
  check_says(comparison.verdict.reason(), {"a terabyte against"});
}

TEST_CASE("figures are rounded before their word is chosen") {
  CHECK(count_words(18909.6) == "18,910");
  CHECK(count_words(999.7) == "1,000");
  CHECK(count_words(999.9e6) == "1 billion");
  CHECK(dollar_words(9800.4) == "$9,800");
  CHECK(longer_words(630.7) == "631 times as long");
}

TEST_CASE("the spread over hashes makes a narrow lead too close to call") {
  std::vector<Result> results(2, evaluate(small_with({})));
  Summary& slower = results[1].summary;
  slower.time = slower.fastest = slower.slowest = slower.time * 1.1;
  CHECK_FALSE(judge(results).too_close_to_call);
  slower.fastest = slower.time * 0.85;
  CHECK(judge(results).too_close_to_call);
}

TEST_CASE("variants of several files get distinct names, and must be of one kind") {
  const std::vector<Scenario> twins = variants_of({small_file(), small_file()});
  CHECK(twins[0].name != twins[1].name);
  check_says(refusal_of([] { compare_variants(R"({"a": {}, "b": {"workload": {"kind": "collective"}}})"); }),
             {"workload.kind", "one kind"});
}

TEST_CASE("plans are ranked with the reason that each loses") {
  const PlanRanking ranking = rank_plans(small_with({}), 3);
  REQUIRE(ranking.results.size() == 3);
  CHECK(ranking.results[0].summary.time == evaluate(small_with({"workload.plan=auto"})).summary.time);
  CHECK(ranking.results[1].summary.time <= ranking.results[2].summary.time);
  CHECK(ranking.reasons[0].empty());
  CHECK_FALSE(ranking.reasons[2].empty());
  for (const Result& result : rank_plans(small_with({"workload.plan.tensor=auto"})).results) {
    CHECK(std::get<TrainingOutcome>(result.outcome).step.plan.micro_batch == 2);
  }
}

}  // namespace rackcast::scenario_tests
