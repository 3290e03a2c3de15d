#include "calibrate/fit/fit.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "calibrate/fit/calibration.hpp"
#include "scenarios/schema/profile_file.hpp"
#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/uncertainty.hpp"
#include "sim/random.hpp"

namespace rackcast {
namespace {

Evidence built_in_of(std::initializer_list<std::string_view> families) {
  Evidence evidence = built_in_evidence();
  std::erase_if(evidence.measurements,
                [&](const Measurement& run) { return std::ranges::find(families, run.family) == families.end(); });
  return evidence;
}

const Score& scored(const Validation& validation, std::string_view name) {
  const auto found =
      std::ranges::find_if(validation.overall, [&](const Score& entry) { return entry.scored && entry.name == name; });
  REQUIRE(found != validation.overall.end());
  return *found;
}

Measurement curve(const char* operation, int nodes) {
  const std::string text = fmt::format(
      R"({{"workload": {{"kind": "collective", "operation": "{}", "algorithm": "ring", "sizes": ["64 MiB", "256 MiB", "1 GiB", "2 GiB", "4 GiB", "8 GiB"]}},
      "cluster": {{"nodes": {}, "node": {{"gpu": "h100-sxm", "nic_rate": "200 Gb/s"}}}}}})",
      operation, nodes);
  Measurement measurement{.id = operation, .family = "synthetic", .run = read_scenario(Json::parse(text))};
  for (const Bytes size : std::get<CollectiveJob>(std::get<Scenario>(measurement.run).workload).sizes) {
    measurement.figures.push_back({FigureKind::collective_time, 1, size});
  }
  return measurement;
}

TEST_CASE("from synthetic measurements with 2% noise and a wild outlier, the fit recovers the parameters") {
  Profile truth = *shipped_profile();
  const std::vector<std::pair<std::string, double>> planted{{"gpu.hopper.burst_share", 0.76},
                                                            {"gpu.hopper.sustained_share", 0.74},
                                                            {"gpu.hopper.memory_share", 0.8},
                                                            {"gpu.hopper.scale_up_share", 0.68},
                                                            {"network.verbs.nic_share", 0.85}};
  for (const auto& [name, value] : planted) truth.values[name] = value;
  std::vector<Measurement> measurements = built_in_of({"kernels"}).measurements;
  for (const char* operation : {"all_reduce", "all_gather", "reduce_scatter"}) {
    for (const int nodes : {1, 2, 4}) measurements.push_back(curve(operation, nodes));
  }
  Random random(5);
  for (Measurement& measurement : measurements) {
    const std::vector<double> exact = predict(measurement, truth);
    for (std::size_t at = 0; at < exact.size(); ++at) {
      measurement.figures[at].measured = exact[at] * (1 + 0.02 * random.normal());
    }
  }
  measurements.back().figures.back().measured *= 20;

  const Fit fit(measurements, *shipped_profile(), Source::one_cluster, 1);
  for (const auto& [name, value] : planted) {
    CAPTURE(name);
    CHECK(fit.profile().values.at(name) == doctest::Approx(value).epsilon(0.03).scale(0));
  }
  // Nothing here ran on Slingshot.
  CHECK(fit.profile().values.at("network.slingshot.latency") ==
        shipped_profile()->values.at("network.slingshot.latency"));
}

TEST_CASE("NICs at a quarter of their rating are found, and NVLink is not blamed") {
  Profile truth = *shipped_profile();
  truth.values["network.verbs.nic_share"] = 0.25;
  Evidence evidence{{curve("all_reduce", 2), curve("all_gather", 4)}};
  for (Measurement& run : evidence.measurements) {
    const std::vector<double> exact = predict(run, truth);
    for (std::size_t at = 0; at < exact.size(); ++at) run.figures[at].measured = exact[at];
  }
  const Calibration calibration = calibrate(evidence, {.start = *shipped_profile(), .control = {1}});
  const Profile profile = lay_over(*shipped_profile(), calibration.profile);
  CHECK(profile.values.at("network.verbs.nic_share") == doctest::Approx(0.25).epsilon(0.03).scale(0));
  CHECK(profile.values.at("gpu.hopper.scale_up_share") ==
        doctest::Approx(truth.values.at("gpu.hopper.scale_up_share")).epsilon(0.01).scale(0));
  CHECK(calibration.troubles.size() == 2);
}

TEST_CASE("a step in milliseconds is named, and narrows no interval") {
  Evidence evidence = built_in_of({"dgxc-2504-llama"});
  evidence.measurements.resize(1);
  evidence.measurements.front().figures.front().measured *= 1000;
  const Calibration calibration = calibrate(evidence, {.start = *shipped_profile(), .control = {1}});
  REQUIRE(calibration.after.warnings.size() == 1);
  CHECK(calibration.after.warnings.front().find("check its units") != std::string::npos);
  CHECK(calibration.profile.errors.empty());
}

TEST_CASE("whole steps on one GPU follow from its kernels, with nothing fitted to them") {
  const Validation h100 = validate(built_in_of({"own-h100"}), *shipped_profile(), {}, {1});
  CHECK(std::ranges::all_of(h100.measurements, &Measurement::held_out));
  CHECK(scored(h100, "step_time").median <= 0.03);
  CHECK(scored(h100, "peak_memory").median <= 0.05);
  CHECK(scored(validate(built_in_of({"own-h200"}), *shipped_profile(), {}, {1}), "step_time").median <= 0.05);
}

TEST_CASE("a profile from the kit alone predicts whole steps, and narrows their interval") {
  const Calibration alone = calibrate(built_in_of({"kit-h100"}), {.start = *shipped_profile(), .control = {1}});
  const Profile profile = lay_over(*shipped_profile(), alone.profile);
  CHECK(scored(validate(built_in_of({"own-h100"}), profile, {}, {1}), "step_time").median <= 0.03);

  const LeftOutError run{"training", "hopper", "megatron-core", "infiniband", "bf16", false, 1024};
  const double before = uncertainty_of(run, shipped_profile()->errors).high_factor;
  CHECK(uncertainty_of(run, profile.errors).high_factor < before);
}

TEST_CASE("a profile from one slow run reproduces that run") {
  Evidence evidence = built_in_of({"dgxc-2504-llama"});
  evidence.measurements.resize(1);
  Measurement& run = evidence.measurements.front();
  run.figures.front().measured = 1.25 * predict(run, *shipped_profile()).front();
  CHECK(scored(calibrate(evidence, {.start = *shipped_profile(), .control = {1}}).after, "step_time").median < 0.03);
}

TEST_CASE("the interval is wider, with a warning, for what no measured run is like") {
  const std::vector<LeftOutError>& errors = shipped_profile()->errors;
  const Uncertainty usual =
      uncertainty_of({"training", "hopper", "megatron-core", "infiniband", "bf16", false, 1024}, errors);
  const Uncertainty vast =
      uncertainty_of({"training", "hopper", "megatron-core", "infiniband", "bf16", false, 1 << 17}, errors);
  CHECK(usual.warnings.empty());
  REQUIRE(vast.warnings.size() == 1);
  CHECK(vast.warnings.front().find("131072 GPUs") != std::string::npos);
  CHECK(vast.high_factor > usual.high_factor);
}

}  // namespace
}  // namespace rackcast
