#pragma once

#include <functional>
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

// Sets the rows' errors, or their slopes, to what the true model gives where the unknowns are.
using Remeasure = std::function<void(RobustProblem&)>;

struct DescentLimits {
  double longest_step = 0.7;
  int steps = 4;              // on one set of slopes
  double least_gain = 0.03;   // a step that promises less is not tried
  double settled_gain = 0.3;  // after a round that gains less, the slopes are not measured again
};

struct Descent {
  double gain = 0;
  bool held_back = false;  // its last step ended at the limit of its length, and not at a minimum
};

// Steps on the slopes that the problem has. It keeps a step only where the true cost falls, and else tries a shorter.
Descent descend(RobustProblem& problem, const std::vector<bool>& free, const Remeasure& errors,
                const DescentLimits& limits);

// Gauss-Newton for a model that is dear to evaluate: each round measures the slopes once, and descends on them. The
// problem's errors must be those of where it starts.
void minimise(RobustProblem& problem, const Remeasure& errors, const Remeasure& slopes, const DescentLimits& limits,
              int most_rounds);

}  // namespace rackcast
