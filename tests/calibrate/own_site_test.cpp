// What a calibration on one's own steps does to other GPUs, and to the interval.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "calibrate/fit/calibration.hpp"
#include "scenarios/schema/profile_file.hpp"
#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/compare.hpp"

namespace rackcast {
namespace {

Scenario llama_on(const std::string& node, const std::string& trainer) {
  return read_scenario(Json::parse(fmt::format(
      R"({{"name": "{0}", "cluster": {{"nodes": 1, "node": "{0}"}}, "workload": {{"model": "llama-3.1-8b",
           "sequence_length": 8192, "global_batch": 32, "software": "{1}", "plan": {{"tensor": 2}}}}}})",
      node, trainer)));
}

// A step that took `slowdown` times what the shipped profile predicts.
Measurement step_on(const std::string& node, const std::string& trainer, double slowdown) {
  Measurement step{
      .id = node, .family = "site", .run = llama_on(node, trainer), .figures = {{FigureKind::step_time, 1}}};
  step.figures.front().measured = slowdown * predict(step, *shipped_profile()).front();
  return step;
}

Profile calibrated_on(std::vector<Measurement> steps) {
  return calibrate({std::move(steps)}, {.start = *shipped_profile(), .control = {1}}).profile;
}

double slowdown_of(const std::string& node, const std::string& trainer, const Profile& own) {
  const Measurement usual = step_on(node, trainer, 1);
  return predict(usual, lay_over(*shipped_profile(), own)).front() / usual.figures.front().measured;
}

TEST_CASE("one slow log on H200 slows B200 as much") {
  for (const std::string trainer : {"megatron-core", "pytorch"}) {
    CAPTURE(trainer);
    const Profile own = calibrated_on({step_on("dgx-h200", trainer, 1.37)});
    CHECK(slowdown_of("dgx-h200", trainer, own) == doctest::Approx(1.37).epsilon(0.02).scale(0));
    CHECK(slowdown_of("dgx-b200", trainer, own) == doctest::Approx(1.37).epsilon(0.03).scale(0));
    CHECK(std::ranges::none_of(own.values, [](const auto& value) { return value.first.starts_with("gpu."); }));
  }
}

TEST_CASE("a usual log on B200 beside a slow one on H200 puts the blame on the GPU") {
  const Profile own =
      calibrated_on({step_on("dgx-h200", "megatron-core", 1.2), step_on("dgx-b200", "megatron-core", 1)});
  CHECK(slowdown_of("dgx-h200", "megatron-core", own) == doctest::Approx(1.2).epsilon(0.03).scale(0));
  CHECK(slowdown_of("dgx-b200", "megatron-core", own) == doctest::Approx(1).epsilon(0.03).scale(0));
}

TEST_CASE("a comparison warns of the variant that the calibration covers less") {
  const auto warnings_under = [](const Profile& own) {
    std::vector variants{llama_on("dgx-h200", "megatron-core"), llama_on("dgx-b200", "megatron-core")};
    for (Scenario& variant : variants) variant.own_profile = std::make_shared<const Profile>(own);
    std::vector<std::string> said;
    for (const Result& result : compare(variants).results) {
      for (const std::string& warning : result.warnings) {
        if (warning.starts_with("your calibration")) said.push_back(result.name() + ": " + warning);
      }
    }
    return said;
  };
  const Measurement hopper = step_on("dgx-h200", "megatron-core", 1.2);
  const std::vector<std::string> uneven = warnings_under(calibrated_on({hopper}));
  REQUIRE(uneven.size() == 1);
  CHECK(uneven.front().starts_with("dgx-b200: your calibration covers dgx-h200 better"));
  CHECK(uneven.front().find("blackwell GPUs") != std::string::npos);
  CHECK(warnings_under(calibrated_on({hopper, step_on("dgx-b200", "megatron-core", 1.2)})).empty());
}

TEST_CASE("after calibrating on a family's first four runs, the interval holds about 90% of the next") {
  const std::vector<Measurement> all = built_in_evidence().measurements;
  double held = 0;
  int runs = 0;
  for (const char* family : {"foundry-a100-40", "titan-h100-2412", "bigscience-a100", "dlperf-v100", "kempner-h200",
                             "azure-ib-vs-eth", "own-h100", "simumax-dense"}) {
    std::vector<Measurement> known;
    std::vector<Measurement> rest;
    for (Measurement run : all) {
      run.held_out = false;
      if (run.family == family && run.scored()) (known.size() < 4 ? known : rest).push_back(std::move(run));
    }
    const Profile profile = lay_over(*shipped_profile(), calibrated_on(known));
    const Coverage coverage = validate({rest}, profile, {}, {1}).coverage.value();
    CHECK(coverage.median_half_width < 0.3);
    held += coverage.covered * coverage.runs;
    runs += coverage.runs;
  }
  MESSAGE(fmt::format("it holds {:.0f} of {}", held, runs));
  CHECK(held / runs >= 0.85);
}

}  // namespace
}  // namespace rackcast
