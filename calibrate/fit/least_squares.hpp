#pragma once

#include <vector>

namespace rackcast {

// A robust, bounded linear problem. Unknowns and errors are logarithms, so that both are relative. It minimises
//
//   sum over rows of  weight * 2 * ln(1 + (error / noise)^2 / 3)
//   + sum over unknowns of  ((x - centre) / spread)^2 / 2,
//
// Student's t with three degrees of freedom beside a normal prior: a wild measurement pulls little, and an unknown
// that the rows say little about stays near its centre.
struct RobustProblem {
  struct Unknown {
    double at = 0;  // where the rows were measured
    double centre = 0, spread = 1;
    double low = 0, high = 0;
  };
  struct Slope {
    int unknown = 0;
    double value = 0;
  };
  struct Row {
    double error = 0;
    double noise = 1, weight = 1;
    std::vector<Slope> slopes;
  };

  std::vector<Unknown> unknowns;
  std::vector<Row> rows;
};

double robust_cost(const RobustProblem& problem);

// How many times more the rows say about each unknown than its prior does, were it the only one.
std::vector<double> information(const RobustProblem& problem);

// The best unknowns, none further than `reach` from where it is. Those not `free` go to their centre. A search
// `from_centre` does not depend on where they are now, but for the slopes.
std::vector<double> solve(const RobustProblem& problem, const std::vector<bool>& free, double reach, bool from_centre);

}  // namespace rackcast
