#include "models/cost/lifetime.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast {

double lifetime_usd(const CostBasis& basis, const CostSettings& settings) {
  return hourly_cost(basis, settings).total() * hours_per_year * settings.utilization * settings.ownership.years;
}

std::vector<YearOfCost> cost_by_year(const CostBasis& basis, const CostSettings& settings) {
  const OwnershipTerms& terms = settings.ownership;
  const HourlyCost hourly = hourly_cost(basis, settings);
  const double used_hours = hours_per_year * settings.utilization;
  const double capital = settings.owned ? basis.capital_usd() : 0;
  const double paid_a_year = (hourly.depreciation + hourly.financing) * used_hours;
  // What has been repaid grows with the interest that it saves, until only the residual value is owed.
  const double growth = 12 * std::log1p(terms.cost_of_capital / 12);
  const auto repaid_by = [&](double year) {
    const double part = growth > 0 ? std::expm1(growth * year) / std::expm1(growth * terms.years) : year / terms.years;
    return capital * (1 - terms.residual_value) * part;
  };
  std::vector<YearOfCost> years(static_cast<std::size_t>(std::ceil(terms.years)));
  double start = 0;
  for (YearOfCost& year : years) {
    const double end = std::min(start + 1, terms.years);
    if (growth > 0) year.interest_usd = paid_a_year * (end - start) - (repaid_by(end) - repaid_by(start));
    year.running_usd = hourly.operating() * used_hours * (end - start);
    start = end;
  }
  years.front().purchase_usd = capital;
  years.back().resale_usd = capital * terms.residual_value;
  return years;
}

}  // namespace rackcast
