#include "calibrate/fit/least_squares.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>

namespace rackcast {
namespace {

constexpr double tail_freedom = 3;
constexpr int reweightings = 40;
// Early passes treat the noise as larger, so that a common bias is not taken for a crowd of outliers.
constexpr double first_noise_factor = 8;
constexpr double negligible_step = 1e-9;

// Minimises x'Hx / 2 - g'x within the box, by the active-set method: walk from `x` toward the best point for the
// unknowns that are not pinned, pin the first to meet a bound, and on arriving release one that pulls inward.
Eigen::VectorXd solve_in_box(const Eigen::MatrixXd& hessian, const Eigen::VectorXd& gradient,
                             const Eigen::VectorXd& low, const Eigen::VectorXd& high, Eigen::VectorXd x) {
  const Eigen::Index count = x.size();
  x = x.cwiseMax(low).cwiseMin(high);
  std::vector<bool> pinned(count);
  for (Eigen::Index index = 0; index < count; ++index)
    pinned[index] = x(index) == low(index) || x(index) == high(index);
  // Only rounding could make it circle.
  for (Eigen::Index change = 0; change < 10 * (count + 1); ++change) {
    Eigen::MatrixXd reduced = hessian;
    Eigen::VectorXd pull = gradient - hessian * x;
    for (Eigen::Index index = 0; index < count; ++index) {
      if (!pinned[index]) continue;
      reduced.row(index).setZero();
      reduced.col(index).setZero();
      reduced(index, index) = 1;
      pull(index) = 0;
    }
    const Eigen::VectorXd way = reduced.llt().solve(pull);
    const auto bound_ahead = [&](Eigen::Index index) { return way(index) > 0 ? high(index) : low(index); };
    double share = 1;
    Eigen::Index blocked = -1;
    for (Eigen::Index index = 0; index < count; ++index) {
      const double room = way(index) == 0 ? 1 : (bound_ahead(index) - x(index)) / way(index);
      if (room >= share) continue;
      share = room;
      blocked = index;
    }
    x = (x + share * way).cwiseMax(low).cwiseMin(high);
    if (blocked >= 0) {
      x(blocked) = bound_ahead(blocked);
      pinned[blocked] = true;
      continue;
    }

    pull = gradient - hessian * x;
    double furthest = negligible_step;
    Eigen::Index released = -1;
    for (Eigen::Index index = 0; index < count; ++index) {
      if (!pinned[index] || low(index) == high(index)) continue;
      const double inward = (x(index) == low(index) ? pull(index) : -pull(index)) / hessian(index, index);
      if (inward <= furthest) continue;
      furthest = inward;
      released = index;
    }
    if (released < 0) break;
    pinned[released] = false;
  }
  return x;
}

// The problem at `target`, with the errors that its slopes promise there.
RobustProblem extrapolated(RobustProblem problem, const std::vector<double>& target) {
  for (RobustProblem::Row& row : problem.rows) {
    for (const auto& [index, slope] : row.slopes) row.error += slope * (target[index] - problem.unknowns[index].at);
  }
  for (std::size_t index = 0; index < target.size(); ++index) problem.unknowns[index].at = target[index];
  return problem;
}

}  // namespace

double robust_cost(const RobustProblem& problem) {
  double cost = 0;
  for (const RobustProblem::Row& row : problem.rows) {
    cost += row.weight * (tail_freedom + 1) / 2 * std::log1p(std::pow(row.error / row.noise, 2) / tail_freedom);
  }
  for (const RobustProblem::Unknown& unknown : problem.unknowns) {
    cost += std::pow((unknown.at - unknown.centre) / unknown.spread, 2) / 2;
  }
  return cost;
}

std::vector<double> information(const RobustProblem& problem) {
  std::vector<double> known(problem.unknowns.size());
  for (const RobustProblem::Row& row : problem.rows) {
    for (const auto& [index, slope] : row.slopes) {
      known[index] += row.weight * std::pow(slope * problem.unknowns[index].spread / row.noise, 2);
    }
  }
  return known;
}

std::vector<double> solve(const RobustProblem& problem, const std::vector<bool>& free, double reach, bool from_centre) {
  const auto count = static_cast<Eigen::Index>(problem.unknowns.size());
  if (count == 0) return {};
  Eigen::VectorXd low(count);
  Eigen::VectorXd high(count);
  Eigen::VectorXd to_centre(count);
  Eigen::VectorXd precision(count);
  for (Eigen::Index index = 0; index < count; ++index) {
    const RobustProblem::Unknown& unknown = problem.unknowns[index];
    to_centre(index) = unknown.centre - unknown.at;
    precision(index) = 1 / (unknown.spread * unknown.spread);
    low(index) = free[index] ? std::max(-reach, unknown.low - unknown.at) : to_centre(index);
    high(index) = free[index] ? std::min(reach, unknown.high - unknown.at) : to_centre(index);
  }

  Eigen::VectorXd step = from_centre ? to_centre : Eigen::VectorXd::Zero(count);
  double widening = from_centre ? first_noise_factor : 1;
  for (int pass = 0; pass < reweightings; ++pass, widening = std::max(1.0, widening * 0.8)) {
    Eigen::MatrixXd hessian = precision.asDiagonal();
    Eigen::VectorXd gradient = precision.cwiseProduct(to_centre);
    for (const RobustProblem::Row& row : problem.rows) {
      double error = row.error;
      for (const auto& [index, slope] : row.slopes) error += slope * step(index);
      const double weight = row.weight * (tail_freedom + 1) /
                            (tail_freedom + std::pow(error / row.noise / widening, 2)) / (row.noise * row.noise);
      for (const auto& [index, slope] : row.slopes) {
        gradient(index) -= weight * slope * row.error;
        for (const auto& [other, other_slope] : row.slopes) hessian(index, other) += weight * slope * other_slope;
      }
    }
    const Eigen::VectorXd before = std::exchange(step, solve_in_box(hessian, gradient, low, high, step));
    if (widening == 1 && (step - before).cwiseAbs().maxCoeff() < negligible_step) break;
  }
  std::vector<double> best(count);
  for (Eigen::Index index = 0; index < count; ++index) best[index] = problem.unknowns[index].at + step(index);
  return best;
}

Descent descend(RobustProblem& problem, const std::vector<bool>& free, const Remeasure& errors,
                const DescentLimits& limits) {
  const double first_cost = robust_cost(problem);
  double reach = limits.longest_step;
  bool held_back = false;
  for (int step = 0; step < limits.steps; ++step) {
    RobustProblem trial = extrapolated(problem, solve(problem, free, reach, false));
    const double cost = robust_cost(problem);
    if (cost - robust_cost(trial) < limits.least_gain) break;
    double length = 0;
    for (std::size_t index = 0; index < free.size(); ++index) {
      if (free[index]) length = std::max(length, std::abs(trial.unknowns[index].at - problem.unknowns[index].at));
    }
    errors(trial);
    if (robust_cost(trial) < cost) {
      problem = std::move(trial);
      held_back = length > reach - negligible_step;
    } else {
      reach = length / 4;
    }
  }
  return {first_cost - robust_cost(problem), held_back};
}

void minimise(RobustProblem& problem, const Remeasure& errors, const Remeasure& slopes, const DescentLimits& limits,
              int most_rounds) {
  const std::vector<bool> free(problem.unknowns.size(), true);
  for (int round = 0; round < most_rounds; ++round) {
    slopes(problem);
    const Descent descent = descend(problem, free, errors, limits);
    if (descent.gain < limits.settled_gain && !descent.held_back) break;
  }
}

}  // namespace rackcast
