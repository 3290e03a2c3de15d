#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/result_json.hpp"
#include "tests/reading.hpp"

namespace rackcast {
namespace {

using reading::near;

// 112 cores; and 16 GPUs.
constexpr std::string_view cpu_node = R"({"nodes": 1, "node": {"gpu": "xeon-8480", "gpus": 2}})";
constexpr std::string_view gpu_nodes = R"({"nodes": 2, "node": {"gpu": "h100-sxm"}})";

// `more` adds top-level keys, each after a comma.
Result dataflow_result(std::string_view keys, std::string_view cluster = cpu_node, std::string_view more = "") {
  const std::string text =
      fmt::format(R"({{"workload": {{"kind": "pipeline", {}}}, "cluster": {}{}}})", keys, cluster, more);
  return evaluate(ScenarioFile::parse(text, "test.json").base());
}

DataflowResult piped(std::string_view keys, std::string_view cluster = cpu_node) {
  return std::get<DataflowResult>(dataflow_result(keys, cluster).outcome);
}

// One stage of 10 ms.
DataflowResult one_queue(int workers, std::string_view service, double load) {
  return piped(fmt::format(R"("stages": [{{"service_time": "10 ms", "workers": {}, "service": "{}"}}],
      "load": {{"kind": "poisson", "items_per_s": {}}})",
                           workers, service, 100 * workers * load));
}

// The mean wait of M/D/c in service times, by Crommelin's series (1932): the sum over n of E[(N - nc)+] / n, where N is
// Poisson with the mean of n service times' arrivals, is the mean length of the queue.
double deterministic_wait(int servers, double load) {
  const double offered = servers * load;
  double queue = 0;
  for (int n = 1; n <= 1000; ++n) {
    const double mean = n * offered;
    const int served = n * servers;
    double chance = std::exp(served * std::log(mean) - mean - std::lgamma(served + 1.0));
    for (int over = 1; chance > 1e-18; ++over) {
      chance *= mean / (served + over);
      queue += over * chance / n;
    }
  }
  return queue / offered;
}

TEST_CASE("one stage with exponential service is an M/M/1 queue") {
  for (const double load : {0.3, 0.5, 0.8, 0.9}) {
    CAPTURE(load);
    const DataflowResult result = one_queue(1, "exponential", load);
    // The time in the system is exponential, with the mean 1 / (mu - lambda).
    const double mean = 0.01 / (1 - load);
    CHECK(result.latency.value().mean.value == near(mean, 0.03));
    CHECK(result.latency.value().p50.value == near(mean * std::log(2), 0.03));
    CHECK(result.latency.value().p99.value == near(mean * std::log(100), 0.06));
    CHECK(result.steps.at(0).utilization == near(load, 0.03));
  }
}

TEST_CASE("one stage with fixed service is an M/D/c queue") {
  // Pollaczek and Khinchine give load / (2 (1 - load)) for one server.
  REQUIRE(deterministic_wait(1, 0.8) == near(2, 1e-4));
  for (const auto& [workers, load] : {std::pair{1, 0.5}, {1, 0.8}, {2, 0.8}, {4, 0.7}, {16, 0.9}}) {
    CAPTURE(workers);
    CAPTURE(load);
    const DataflowResult result = one_queue(workers, "fixed", load);
    const double wait = 0.01 * deterministic_wait(workers, load);
    CHECK(result.latency.value().mean.value == near(0.01 + wait, 0.03));
    CHECK(result.steps.at(0).waiting.value == near(wait, 0.06));
  }
}

TEST_CASE("two exponential stages in a row add their times, as Jackson's theorem has it") {
  // 1 / (100 - 50) + 1 / (200 - 50) seconds.
  const DataflowResult result = piped(R"("load": {"kind": "poisson", "items_per_s": 50}, "stages": [
      {"name": "slow", "service_time": "10 ms", "workers": 1, "service": "exponential"},
      {"service_time": "5 ms", "workers": 1, "service": "exponential"}])");
  CHECK(result.latency.value().mean.value == near(1.0 / 50 + 1.0 / 150, 0.03));
  CHECK(result.steps[result.binding].stage == "slow");
}

TEST_CASE("stages that share cores share their capacity") {
  CHECK(piped(R"("stages": [{"service_time": "1 ms"}, {"service_time": "3 ms"}])").items_per_s == near(112 / 0.004));
  CHECK(piped(R"("stages": [{"items_per_s": 500}])").items_per_s == near(1000));
}

TEST_CASE("an item waits for its batch to fill, but no longer than it may") {
  const auto batched = [](std::string_view wait) {
    return piped(fmt::format(R"("stages": [{{"service_time": "1 us", "batch": 11, "batch_wait": "{}"}}],
        "load": {{"kind": "poisson", "items_per_s": 1000}})",
                             wait))
        .steps.at(0);
  };
  // A mean item of eleven waits for five more, 1 ms apart.
  CHECK(batched("1 s").waiting.value == near(0.005, 0.03));
  CHECK(batched("1 s").mean_batch == near(11, 0.01));
  // The first of a batch waits 2 ms, and two others arrive meanwhile to wait 1 ms each.
  CHECK(batched("2 ms").mean_batch == near(3, 0.03));
  CHECK(batched("2 ms").waiting.value == near(0.004 / 3, 0.03));
}

TEST_CASE("an overloaded pipeline says so, and has no latency") {
  const DataflowResult result = one_queue(2, "fixed", 1.5);
  CHECK(result.overloaded);
  CHECK(result.items_per_s == near(200));
  CHECK(!result.latency);
  CHECK_MENTIONS(result.warnings.at(0), "1.5 times");
}

TEST_CASE("PCIe and the network bind where items are large") {
  // At most 16 links of 64 GB/s.
  const DataflowResult copied =
      piped(R"("stages": [{"service_time": "1 us", "input_bytes": "1 MB", "output_bytes": 0}])", gpu_nodes);
  CHECK(copied.steps[copied.binding].kind == StepKind::pcie);
  CHECK(copied.items_per_s <= 16 * 64e3);
  CHECK(copied.items_per_s > 16 * 64e3 / 3);

  // At most the CPU node's two NICs of 100 Gb/s.
  const DataflowResult sent = piped(fmt::format(R"("pools": {{"gpus": {}}}, "stages": [
      {{"service_time": "1 us", "output_bytes": "1 MB"}}, {{"service_time": "1 us", "pool": "gpus"}}])",
                                                gpu_nodes));
  CHECK(sent.steps[sent.binding].resource == "the network out of cluster");
  CHECK(sent.items_per_s <= 25e3);
  CHECK(sent.items_per_s > 0.8 * 25e3);
}

TEST_CASE("a GPU gains on matrix work, and loses on serial code") {
  const auto gpu_over_socket = [](std::string_view work) {
    const std::string keys = fmt::format(R"("stages": [{{"batch": 4096, {}}}])", work);
    return piped(keys, gpu_nodes).items_per_s / 16 / (piped(keys).items_per_s / 2);
  };
  // The datasheets have 989 against 115 TFLOP/s.
  CHECK(gpu_over_socket(R"("matrix_work": 1e10, "parameters": 1e7)") == near(989.0 / 115, 0.35));
  // One thread of 0.28 billion instructions a second, against 56 cores of 4 billion.
  CHECK(gpu_over_socket(R"("serial_instructions": 1e4)") == near(0.28 / (56 * 4), 0.01));

  // `on: host` takes the GPU nodes' 4 x 56 cores.
  CHECK(piped(R"("stages": [{"on": "host", "serial_instructions": 4e6}])", gpu_nodes).items_per_s == near(224e3));
}

TEST_CASE("every pool is paid for") {
  const auto hybrid = [](std::string_view pool_keys, std::string_view more) {
    return dataflow_result(fmt::format(R"("pools": {{"gpus": {{"nodes": 2, "node": {{"gpu": "h100-sxm"}}{}}}}},
        "stages": [{{"items_per_s": 8000}}, {{"items_per_s": 2000, "pool": "gpus"}}])",
                                       pool_keys),
                           cpu_node, more);
  };
  // 2 sockets at $1.50 and 16 GPUs at $3, for 16,000 items a second.
  const Result rented =
      hybrid(R"(, "usd_per_gpu_hour": 3)", R"(, "cost": {"kind": "rented", "usd_per_gpu_hour": 1.5})");
  CHECK(rented.economics.cost.usd_per_hour == near(51));
  CHECK(result_json(rented)["cost"]["usd_per_million_items"].get<double>() == near(51 / 57.6, 1e-3));
  const Result one_rent = hybrid("", R"(, "cost": {"kind": "rented", "usd_per_gpu_hour": 1.5})");
  CHECK_MENTIONS(one_rent.warnings.at(0), "give the pool its own");

  // Owned, each pool costs what it would alone under the same load: the GPUs are busy half of the time.
  const CostResult both = hybrid("", "").economics.cost;
  const CostResult cpus = dataflow_result(R"("stages": [{"items_per_s": 8000}])").economics.cost;
  const CostResult gpus =
      dataflow_result(R"("stages": [{"items_per_s": 2000}], "load": {"kind": "poisson", "items_per_s": 16000})",
                      gpu_nodes)
          .economics.cost;
  CHECK(both.basis.capital_usd() == near(cpus.basis.capital_usd() + gpus.basis.capital_usd()));
  CHECK(both.hourly.power == near(cpus.hourly.power + gpus.hourly.power, 0.01));
  CHECK(both.usd_per_hour == near(cpus.usd_per_hour + gpus.usd_per_hour, 0.001));
}

TEST_CASE("every stage of the catalog runs on CPUs and GPUs, and says that it is unmeasured") {
  REQUIRE(catalog_section("stages").size() >= 9);
  for (const CatalogEntry& entry : catalog_section("stages")) {
    CAPTURE(entry.name);
    CHECK_MENTIONS(entry.source, "No measurements");
    for (const std::string_view cluster : {cpu_node, gpu_nodes}) {
      const Result result = dataflow_result(fmt::format(R"("stages": ["{}"])", entry.name), cluster);
      CHECK(std::isnormal(std::get<DataflowResult>(result.outcome).latency.value().p99.value));
      CHECK_MENTIONS(result.warnings.at(0), "no measurements behind them");
    }
  }
}

TEST_CASE("a pipeline's resolved scenario gives the same figures") {
  const Json first = result_json(dataflow_result(fmt::format(R"("pools": {{"gpus": {}}}, "items": 1e9,
      "load": {{"kind": "poisson", "share_of_capacity": 0.5}}, "stages": ["parse-events",
      {{"base": "enrich-events", "pool": "gpus", "on": "host"}}, {{"base": "text-inference", "pool": "gpus"}}])",
                                                             gpu_nodes)));
  CHECK(result_json(evaluate(ScenarioFile::parse(first["scenario"].dump(), "again.json").base())) == first);
}

TEST_CASE("a pipeline that cannot run is refused by its key") {
  CHECK_REFUSED(piped(R"("stages": [])"), "workload.stages");
  CHECK_REFUSED(piped(R"("stages": [{}])"), "the stage does no work");
  CHECK_REFUSED(piped(R"("stages": [{"lookups": 1e-300}])"), "the stage does no work");
  CHECK_REFUSED(piped(R"("stages": ["sql-scam"])"), "sql-scan");
  CHECK_REFUSED(piped(R"("stages": [{"base": "sql-scan", "pool": "gpus"}])"), "no such pool");
  CHECK_REFUSED(piped(R"("stages": [{"base": "sql-scan", "workers": 113}])"), "are 112");
  CHECK_REFUSED(piped(R"("stages": [{"base": "text-inference", "precision": "fp8"}])"), "workload.stages.0.precision");
  CHECK_REFUSED(piped(R"("stages": ["sql-scan"], "load": {"kind": "poisson"})"), "arrivals need one rate");
  CHECK(!piped(R"("stages": [{"base": "transactions", "state_bytes": "2 TiB"}])").fits);
}

TEST_CASE("training runs on CPU nodes") {
  const Json result = result_json(evaluate(ScenarioFile::parse(R"({
      "cluster": {"nodes": 4, "node": {"gpu": "epyc-9654", "gpus": 2}},
      "workload": {"model": "llama-2-7b", "sequence_length": 2048, "global_batch": 64, "plan": {"zero": 1}}})",
                                                               "test.json")
                                               .base()));
  // 6 x 6.7e9 FLOP for each of 131,072 tokens take 45 s at the peak of eight sockets of 14.7 TFLOP/s.
  CHECK(result["step_time_s"].get<double>() > 45 / 0.7);
  CHECK(result["step_time_s"].get<double>() < 45 / 0.25);
  CHECK(result["memory"]["fits"] == true);
  CHECK(result["cost"]["capital_usd"].get<double>() < 250e3);
}

}  // namespace
}  // namespace rackcast
