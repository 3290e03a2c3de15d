#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/result_json.hpp"
#include "scenarios/study/search/sweep.hpp"
#include "tests/reading.hpp"
#include "tests/scenarios/scenario_helpers.hpp"

namespace rackcast {
namespace {

using reading::near;

constexpr const char* mixed_training =
    R"({"model": "gpt2", "sequence_length": 1024, "global_batch": 192, "plan": {"micro_batch": 2}})";
constexpr const char* mixed_serving =
    R"({"kind": "serving", "model": "llama-3.1-8b", "input_tokens": 128, "output_tokens": 16, "plan": {"tensor": 1},
        "load": {"kind": "closed-loop", "concurrency": 96}})";

// Two nodes of H100 against three of A100.
ScenarioFile two_offers_for(const std::string& workload, const std::vector<std::string>& sets = {}) {
  return ScenarioFile::parse(R"({"workload": )" + workload + R"(, "cluster": {"nodes": 2, "node": "dgx-h100"},
      "variants": {"H100": {}, "A100": {"cluster": {"nodes": 3, "node": "dgx-a100"}}}})",
                             scenario_tests::file_name, {sets});
}

ScenarioFile mix_of_two(const std::vector<std::string>& sets = {}) {
  return two_offers_for(std::string(R"({"kind": "mix", "jobs": {"train": {"share": 0.7, "workload": )") +
                            mixed_training + R"(}, "serve": {"share": 0.3, "workload": )" + mixed_serving + "}}}",
                        sets);
}

std::span<const JobResult> jobs_of_mix(const Result& result) { return kind_of(result.scenario).jobs(result); }

bool mix_warns(const Result& result, const std::string& words) {
  return std::ranges::any_of(result.warnings,
                             [&](const std::string& it) { return it.find(words) != std::string::npos; });
}

TEST_CASE("a mix's cost and speed against the first follow from its jobs', run alone") {
  const std::vector<Result> mix = compare(mix_of_two().variants()).results;
  double cost = 0, first_hours = 0, second_hours = 0;
  for (const auto& [share, workload] : {std::pair(0.7, mixed_training), std::pair(0.3, mixed_serving)}) {
    const std::vector<Result> alone = compare(two_offers_for(workload).variants()).results;
    cost += share * usd_for_work(alone[1]) / usd_for_work(alone[0]);
    // What this share of a dollar buys on the first, and how long each takes for it.
    const double tokens = share / usd_for_work(alone[0]);
    first_hours += tokens / alone[0].summary.output.per_second / 3600;
    second_hours += tokens / alone[1].summary.output.per_second / 3600;
  }
  CHECK(usd_for_work(mix[0]) == near(1));
  CHECK(usd_for_work(mix[1]) == near(cost));
  CHECK(1 / mix[0].summary.output.per_second / 3600 == near(first_hours));
  CHECK(1 / mix[1].summary.output.per_second / 3600 == near(second_hours));
  CHECK(jobs_of_mix(mix[0])[0].usd == near(700'000));
  for (const Result& result : mix) {
    const std::span<const JobResult> jobs = jobs_of_mix(result);
    CHECK(jobs[0].usd + jobs[1].usd == near(1e6 * usd_for_work(result)));
    CHECK(time_for_work(result) / hours(1) * result.economics.cost.usd_per_hour == near(usd_for_work(result)));
  }
}

TEST_CASE("a small job in a mix runs as copies, and pays for no idle GPUs") {
  const std::string small = "workload.jobs.train.workload.gpus=";
  const Result mix = evaluate(mix_of_two({small + "4"}).base());
  const Result& job = *jobs_of_mix(mix)[0].result;
  CHECK(job.summary.copies == 4);
  const Result alone =
      evaluate(two_offers_for(mixed_training, {"workload.gpus=4", "cost.charge_idle_gpus=false"}).base());
  CHECK(usd_for_work(job) == near(usd_for_work(alone)));
  CHECK_FALSE(mix_warns(mix, "pays for all"));

  // A node of 8 holds two jobs of 3, and a rack of 72 four of 16.
  const Result threes = evaluate(mix_of_two({small + "3"}).base());
  CHECK(jobs_of_mix(threes)[0].result->summary.copies == 4);
  CHECK(mix_warns(threes, "train: The job uses 12 of 16 GPUs"));
  const Result racks = evaluate(mix_of_two({small + "16", "cluster.node=gb200-nvl72", "cluster.nodes=36"}).base());
  CHECK(jobs_of_mix(racks)[0].result->summary.copies == 8);
}

TEST_CASE("a mix says which job falls short, and such a variant cannot win") {
  const Result late = evaluate(mix_of_two({R"(workload.jobs.serve.workload.target={"tpot": "0.1 ms"})"}).base());
  CHECK(late.summary.shortfall == "falls short: serve misses the latency target");

  // A batch of 16 in micro-batches of 1 divides among 16 GPUs, and not among 24.
  const std::string train = "workload.jobs.train.workload.";
  const Comparison comparison =
      compare(mix_of_two({train + "global_batch=16", train + "plan.micro_batch=1"}).variants());
  const Result& unable = comparison.results[1];
  CHECK(unable.summary.shortfall == "falls short: train cannot run");
  CHECK(mix_warns(unable, "workload.jobs.train.workload"));
  CHECK(comparison.verdict.cheapest == 0);
  CHECK(result_json(unable)["jobs"]["train"].contains("error"));
}

TEST_CASE("a mix's result is the same on any threads, and from its resolved scenario") {
  const Scenario scenario = mix_of_two({"workload.jobs.train.workload.plan=auto"}).base();
  const Json result = result_json(evaluate(scenario));
  CHECK(result_json(evaluate(scenario, {.threads = 2})) == result);
  const Result again = evaluate(read_scenario(result["scenario"]));
  CHECK(again.summary.output.per_second == near(result["units_per_s"].get<double>()));
}

TEST_CASE("a sweep and a design of a mix measure every point by the first") {
  const std::vector<Result> compared = compare(mix_of_two().variants()).results;
  const ScenarioFile file = mix_of_two({"sweep.seed=[1]"});
  const Sweep second_shard = run_sweep(file, {.shard = {2, 2}});
  CHECK(Json::parse(second_shard.rows->at(0).json)["cost"]["usd_per_million_units"].get<double>() ==
        near(1e6 * usd_for_work(compared[1])));
  const Design design = design_cluster(file);
  REQUIRE(design.points.size() == 2);
  for (const DesignPoint& point : design.points) {
    CHECK(usd_for_work(point.result) == near(usd_for_work(compared[point.result.scenario.cluster.nodes - 2])));
  }
}

TEST_CASE("a design of a mix tries every current GPU, in whole racks and within the site's power") {
  const Design design = design_cluster(two_offers_for(
      R"({"kind": "mix", "jobs": {"reduce": {"share": 1, "workload":
          {"kind": "collective", "operation": "all-reduce", "sizes": ["1 MiB"], "gpus": 16}}}})",
      {"design.power=250 kW", "variants.H100.cost.quote_usd=1e6"}));
  std::set<std::string> gpus;
  for (const DesignPoint& point : design.points) {
    const Cluster& cluster = point.result.scenario.cluster;
    gpus.insert(cluster.node.gpu.name);
    CHECK(cluster.gpus() % cluster.node.local_gpus() == 0);
    CHECK(point.power.value * 1.25 <= 250e3);
    CHECK(point.cost_usd != 1e6);
    // The two variants differ only in the hardware that the range replaces.
    CHECK_FALSE(point.result.name().starts_with("A100"));
  }
  for (const char* gpu : {"h200-sxm", "b200", "b300", "gb200", "gb300", "mi325x", "mi355x"}) CHECK(gpus.contains(gpu));
}

TEST_CASE("the jobs of a mix each pay for their own group") {
  const Result mix =
      evaluate(mix_of_two({R"(cluster={"nodes": null, "node": null, "groups": {"old": {"nodes": 1, "node": "dgx-a100"},
                              "new": {"nodes": 2, "node": "dgx-h100"}}})",
                           "workload.jobs.train.workload.group=new", "workload.jobs.serve.workload.group=old"})
                   .base());
  for (const std::size_t job : {0, 1}) {
    const CostResult& cost = jobs_of_mix(mix)[job].result->economics.cost;
    CHECK(cost.usd_per_hour == near(cost.groups.at(1 - job).hourly.total()));
  }
  CHECK(usd_for_work(mix) == near(1));
}

TEST_CASE("a mix's shares and jobs are checked") {
  const Result halves = evaluate(mix_of_two({"workload.jobs.train.share=0.3"}).base());
  CHECK(jobs_of_mix(halves)[0].share == 0.5);
  CHECK(mix_warns(halves, "add up to 0.6"));
  CHECK_REFUSED(mix_of_two({"workload.jobs.train.share=70"}).base(), "workload.jobs.train.share");
  CHECK_REFUSED(mix_of_two({"workload.jobs.train.share=0", "workload.jobs.serve.share=0"}).base(), "every share is 0");
  CHECK_REFUSED(mix_of_two({"workload.jobs.train.workload.kind=mix"}).base(), "cannot be part of a mix");
  CHECK_REFUSED(mix_of_two({"workload.jobs.train.workload.modle=x"}).base(), "workload.jobs.train.workload.modle");
  CHECK_REFUSED(two_offers_for(R"({"kind": "mix", "jobs": {}})").base(), "there are none");
}

}  // namespace
}  // namespace rackcast
