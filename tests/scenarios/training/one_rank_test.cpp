// Against the first rank of many-GPU PyTorch jobs, run alone on an H200 by calibrate/kit/one_rank.py.
#include <doctest/doctest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "scenarios/schema/scenario_file.hpp"
#include "tests/scenarios/training/trained.hpp"

namespace rackcast::training_tests {
namespace {

TEST_CASE("a rank of a sharded, split or long-context job has the memory and the kernel time that were measured") {
  std::ifstream file("tests/fixtures/one-rank-h200.jsonl");
  int runs = 0;
  for (std::string line; std::getline(file, line);) {
    ++runs;
    CAPTURE(runs);
    const Json record = Json::parse(line);
    const Json& measured = record["measured"];
    const TrainingResult result = train(read_scenario(record["scenario"]));
    CHECK(result.memory.peak().value / measured["peak_memory_bytes"].get<double>() ==
          doctest::Approx(1).epsilon(0.1).scale(0));
    // The three runs with 4 tensor ranks waited for that machine's slow host, so their times say nothing of kernels.
    if (result.plan.tensor == 4) continue;
    const double kernels =
        part(result, "matrix") + part(result, "attention") + part(result, "elementwise") + part(result, "optimizer");
    CHECK(kernels / measured["lone_step_time_s"].get<double>() == doctest::Approx(1).epsilon(0.07).scale(0));
  }
  CHECK(runs == 13);
}

}  // namespace
}  // namespace rackcast::training_tests
