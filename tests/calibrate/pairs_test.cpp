#include <doctest/doctest.h>

#include <cmath>

#include "calibrate/fit/pair_fit.hpp"
#include "sim/random.hpp"

namespace rackcast {
namespace {

// Every other pair is between GPUs. Errors are uniform, so 90% of them lie within nine tenths of their bound.
std::vector<MeasuredPair> drawn_pairs(int count, double same_gpu, double other_gpu) {
  Random random(7);
  std::vector<MeasuredPair> pairs;
  for (int index = 0; index < count; ++index) {
    MeasuredPair& pair = pairs.emplace_back(MeasuredPair{.workload = "training", .family = std::to_string(index % 5)});
    pair.amounts = {1, 1.0 * (index % 2)};
    pair.predicted = (2 * random.uniform() - 1) * (pair.between_gpus() ? other_gpu : same_gpu) / 0.9;
  }
  return pairs;
}

}  // namespace

TEST_CASE("the spreads of pairs are recovered from their errors") {
  // 0.05² + 0.12² = 0.13².
  const auto spreads = fit_pair_spreads(drawn_pairs(2000, 0.05, 0.13)).at("training");
  CHECK(spreads.at("site") == doctest::Approx(0.05).epsilon(0.05).scale(0));
  CHECK(spreads.at("gpu") == doctest::Approx(0.12).epsilon(0.05).scale(0));
  CHECK_FALSE(spreads.contains("plan"));
  CHECK(fit_pair_spreads(drawn_pairs(20, 0.05, 0.13)).empty());
}

TEST_CASE("a family's pairs do not set their own interval") {
  std::vector<MeasuredPair> pairs = drawn_pairs(500, 0.01, 0.01);
  for (MeasuredPair& pair : pairs) {
    if (pair.family == "0") pair.predicted = 0.5;
  }
  // That fifth would be held by spreads that had seen it.
  CHECK(score_pairs(pairs, {}).scores.back().covered == doctest::Approx(0.8));
}

TEST_CASE("a wrong winner counts only where it was called") {
  const auto pair = [](double predicted, double measured) {
    return MeasuredPair{.workload = "training", .amounts = {1}, .measured = measured, .predicted = predicted};
  };
  const PairScore found = score_pairs({pair(0.02, -0.02), pair(0.2, -0.02), pair(0.2, 0.17), pair(-0.2, -0.1)},
                                      {.pair_spreads = {{"training", {{"site", 0.05}}}}})
                              .scores.at(0);
  CHECK(found.called == 3);
  CHECK(found.wrong == 1);
  CHECK(found.covered == 0.5);
}

}  // namespace rackcast
