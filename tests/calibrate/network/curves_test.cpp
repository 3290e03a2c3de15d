#include <doctest/doctest.h>

#include <algorithm>

#include "calibrate/fit/evidence.hpp"
#include "calibrate/fit/fit.hpp"
#include "calibrate/fit/validation.hpp"

namespace rackcast {
namespace {

std::vector<Measurement> measured_curves() {
  return gather_evidence({"calibrate/measurements/collectives.jsonl"}, {}).measurements;
}

double median_error(const std::vector<Measurement>& curves, const Predictions& predictions, std::string_view figure) {
  const std::vector<Score> scores = score(curves, predictions, false);
  const auto found =
      std::ranges::find_if(scores, [&](const Score& each) { return each.scored && each.name == figure; });
  REQUIRE(found != scores.end());
  return found->median;
}

TEST_CASE("collectives match the measured curves, also with each family left out") {
  const std::vector<Measurement> curves = measured_curves();
  const Fit fit(curves, {}, Source::many_clusters, 1);
  const Predictions fitted = predict_all(curves, fit.profile(), 1);
  CHECK(median_error(curves, fitted, "collective_large") <= 0.06);
  CHECK(median_error(curves, fitted, "collective") <= 0.12);
  const Predictions left_out = fit.cross_validate(Folds::families);
  CHECK(median_error(curves, left_out, "collective_large") <= 0.08);
  CHECK(median_error(curves, left_out, "collective") <= 0.20);
  for (const FittedParameter& each : fit.fitted()) CHECK_MESSAGE(!each.on_bound(), each.parameter->name);
}

TEST_CASE("a dragonfly's curves of up to 8 nodes predict its larger ones") {
  for (const std::string family : {"alcf-polaris", "cscs-alps"}) {
    CAPTURE(family);
    std::vector<Measurement> others;
    std::vector<Measurement> small;
    std::vector<Measurement> large;
    for (const Measurement& curve : measured_curves()) {
      std::vector<Measurement>& own = std::get<Scenario>(curve.run).cluster.nodes <= 8 ? small : large;
      (curve.family == family ? own : others).push_back(curve);
    }
    const Fit base(others, {}, Source::many_clusters, 1);
    const Fit calibrated(small, base.profile(), Source::one_cluster, 1);
    CHECK(median_error(large, predict_all(large, calibrated.profile(), 1), "collective_large") <= 0.10);
  }
}

}  // namespace
}  // namespace rackcast
