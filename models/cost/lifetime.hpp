#pragma once

#include <vector>

#include "models/cost/hourly_cost.hpp"

namespace rackcast {

// What is spent in one year of the hardware's life. The last may be part of a year.
struct YearOfCost {
  double purchase_usd = 0;  // in the first
  double interest_usd = 0;  // on what the level monthly payments have yet to repay
  double running_usd = 0;   // space, power, support, staff and rents
  double resale_usd = 0;    // comes back at the end of the last

  double total_usd() const { return purchase_usd + interest_usd + running_usd - resale_usd; }
};

// Of the whole of `basis`: the price of an hour, times the hours in use.
double lifetime_usd(const CostBasis& basis, const CostSettings& settings);

// Their totals add up to that.
std::vector<YearOfCost> cost_by_year(const CostBasis& basis, const CostSettings& settings);

}  // namespace rackcast
