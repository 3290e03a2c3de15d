#include "calibrate/fit/least_squares.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace rackcast::solver_tests {
namespace {

constexpr double anywhere = 100;
// A prior this wide says nothing.
constexpr double vague = 1e6;

RobustProblem::Unknown unknown_within(double low, double high, double at = 0) { return {at, at, vague, low, high}; }

// For errors far below the noise, 2 ln(1 + e^2 / 3) is 2 e^2 / 3: this row costs error^2 / 2, as in plain least
// squares.
RobustProblem::Row plain_row(double error, const std::vector<RobustProblem::Slope>& slopes) {
  constexpr double noise = 1e4;
  return {error, noise, 0.75 * noise * noise, slopes};
}

std::vector<double> best_of(const RobustProblem& problem, bool from_centre = false) {
  return solve(problem, std::vector<bool>(problem.unknowns.size(), true), anywhere, from_centre);
}

TEST_CASE("an unknown that meets its bound stays there, and the others make up for it") {
  // Errors x - 3 and x + y - 4, with x at most 1: y is 3, where cutting the free answer (3, 1) would leave it at 1.
  const std::vector<double> best = best_of(
      {{unknown_within(-9, 1), unknown_within(-9, 9)}, {plain_row(-3, {{0, 1}}), plain_row(-4, {{0, 1}, {1, 1}})}});
  CHECK(best[0] == doctest::Approx(1));
  CHECK(best[1] == doctest::Approx(3));
}

TEST_CASE("a bound is released when another makes it needless") {
  // Errors x - 3y and y - 2, with x at most 2 and y at most 0.5. The free answer (6, 2) is further past x's bound, and
  // the way there meets it first. But y stops at 0.5, and then x is best at 1.5. The errors are those at (1.9, 0).
  for (const double start : {1.9, 2.0}) {
    const std::vector<double> best = best_of({{unknown_within(-9, 2, start), unknown_within(-9, 0.5)},
                                              {plain_row(start, {{0, 1}, {1, -3}}), plain_row(-2, {{1, 1}})}});
    CHECK(best[0] == doctest::Approx(1.5));
    CHECK(best[1] == doctest::Approx(0.5));
  }
}

TEST_CASE("a prior and a row share an unknown by their precisions, and one that is not free goes to its centre") {
  // x^2 / (2 * 0.5^2) + (x - 5)^2 / 2 is least at 5 / (4 + 1).
  const RobustProblem problem{{{0, 0, 0.5, -9, 9}, {1, 2, 1, -9, 9}},
                              {plain_row(-5, {{0, 1}}), plain_row(7, {{1, 1}})}};
  const std::vector<double> best = solve(problem, {true, false}, anywhere, false);
  CHECK(best[0] == doctest::Approx(1));
  CHECK(best[1] == doctest::Approx(2));
}

TEST_CASE("wild rows pull little, even from a start among them") {
  RobustProblem problem{{unknown_within(-9, 9, 5)}, {}};
  for (int row = 0; row < 10; ++row) problem.rows.push_back({row < 8 ? 4.0 : 0.0, 0.1, 1, {{0, 1}}});
  problem.unknowns[0].centre = 3;
  // Eight rows say 1 and two say 5, so their mean is 1.8. A row pulls with 4e / (3 * 0.1^2 + e^2): the two with about
  // 1 each, and the eight with 133 (x - 1) each. They balance at 1 + 2 / 1067.
  CHECK(best_of(problem, true)[0] == doctest::Approx(1.0019).epsilon(1e-4));
  // From 5 itself the eight are the wild ones, which is why a fold starts from the centre: 5 - 8 / 267.
  CHECK(best_of(problem)[0] == doctest::Approx(4.97).epsilon(1e-3));
}

TEST_CASE("the search follows Rosenbrock's valley to its end, or to a bound") {
  // Errors 10 (y - x^2) and 1 - x vanish at (1, 1). With x at most 0.5, the first still vanishes, at y = 0.25.
  const Remeasure measure = [](RobustProblem& problem) {
    const double x = problem.unknowns[0].at;
    const double y = problem.unknowns[1].at;
    problem.rows = {plain_row(10 * (y - x * x), {{0, -20 * x}, {1, 10}}), plain_row(1 - x, {{0, -1}})};
  };
  for (const double high : {9.0, 0.5}) {
    RobustProblem problem{{unknown_within(-9, high, -1.2), unknown_within(-9, 9, 1)}, {}};
    measure(problem);
    minimise(problem, measure, measure, {.least_gain = 1e-14, .settled_gain = 1e-12}, 100);
    const double x = std::min(1.0, high);
    CHECK(problem.unknowns[0].at == doctest::Approx(x));
    CHECK(problem.unknowns[1].at == doctest::Approx(x * x));
  }
}

TEST_CASE("an unknown that overshot onto a plateau comes back to its edge, and not to a step's length") {
  // The error is 100 (min(x, -0.02) - 0.01), so the row wants x at -0.02 or above. The prior wants it lower, and its
  // pull there, 0.06 / 0.03^2 = 67, is less than the row's 300. So the edge is best.
  const auto error_at = [](double x) { return 100 * (std::min(x, -0.02) - 0.01); };
  const Remeasure errors = [&](RobustProblem& problem) { problem.rows[0].error = error_at(problem.unknowns[0].at); };
  const Remeasure slopes = [](RobustProblem& problem) {
    problem.rows[0].slopes = {{0, problem.unknowns[0].at < -0.02 ? 100.0 : 0.0}};
  };
  RobustProblem problem{{{0, -0.08, 0.03, -1, 0}}, {plain_row(error_at(0), {})}};
  minimise(problem, errors, slopes, {}, 8);
  CHECK(std::abs(problem.unknowns[0].at + 0.02) < 0.002);
}

}  // namespace
}  // namespace rackcast::solver_tests
