#include "calibrate/fit/least_squares.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace rackcast {
namespace {

constexpr double tail_freedom = 3;
constexpr int reweightings = 40;
// Early passes treat the noise as larger, so that a common bias is not taken for a crowd of outliers.
constexpr double first_noise_factor = 8;

// Minimises x'Hx / 2 - g'x within the box, pinning one violated bound at a time.
Eigen::VectorXd solve_in_box(Eigen::MatrixXd hessian, Eigen::VectorXd gradient, const Eigen::VectorXd& low,
                             const Eigen::VectorXd& high) {
  const auto pin = [&](Eigen::Index index, double value) {
    gradient -= hessian.col(index) * value;
    hessian.row(index).setZero();
    hessian.col(index).setZero();
    hessian(index, index) = 1;
    gradient(index) = value;
  };
  for (Eigen::Index index = 0; index < low.size(); ++index) {
    if (low(index) == high(index)) pin(index, low(index));
  }
  while (true) {
    const Eigen::VectorXd best = hessian.llt().solve(gradient);
    Eigen::VectorXd inside = best.cwiseMax(low).cwiseMin(high);
    Eigen::Index worst = 0;
    if ((best - inside).cwiseAbs().maxCoeff(&worst) < 1e-9) return inside;
    pin(worst, inside(worst));
  }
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
    step = solve_in_box(std::move(hessian), std::move(gradient), low, high);
  }
  std::vector<double> best(count);
  for (Eigen::Index index = 0; index < count; ++index) best[index] = problem.unknowns[index].at + step(index);
  return best;
}

}  // namespace rackcast
