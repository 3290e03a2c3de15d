#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/result_json.hpp"

namespace rackcast {
namespace {

TEST_CASE("a loader-bound job's step is its bytes over the storage's rate") {
  const ScenarioFile file = ScenarioFile::load("scenarios/examples/storage-bound.json");
  REQUIRE(file.variant_names().at(0) == "Video, one SSD");
  const Json result = result_json(evaluate(file.variant(0)));
  // 256 clips of 20 MB, from two SSDs of 550 MB/s.
  const double step = result["step_time_s"];
  CHECK(step == doctest::Approx(256 * 20.0 / (2 * 550)));
  CHECK(result["breakdown_s"].at("input_storage_rate").get<double>() > step / 2);
  CHECK(result["warnings"].dump().find("storage.read_rate") != std::string::npos);
}

}  // namespace
}  // namespace rackcast
