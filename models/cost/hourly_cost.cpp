#include "models/cost/hourly_cost.hpp"

#include <cmath>

namespace rackcast {
namespace {

// The level monthly payment that repays a dollar with interest, but for its residual value at the end.
double monthly_capital_charge(const OwnershipTerms& terms) {
  const double months = terms.years * 12;
  const double rate = terms.cost_of_capital / 12;
  const double repaid = -std::expm1(-months * std::log1p(rate));  // 1 - (1 + rate)^-months
  return (1 - terms.residual_value * (1 - repaid)) * rate / repaid;
}

}  // namespace

CostBasis CostBasis::share(double part) const {
  CostBasis shared;
  shared.add(*this, part);
  return shared;
}

void CostBasis::add(const CostBasis& more, double part) {
  for (double CostBasis::* figure :
       {&CostBasis::server_usd, &CostBasis::network_usd, &CostBasis::other_usd, &CostBasis::gpus,
        &CostBasis::rent_usd_per_hour, &CostBasis::kept_usd, &CostBasis::rented_gpus, &CostBasis::rented_usd_per_hour,
        &CostBasis::lease_usd_per_month}) {
    this->*figure += more.*figure * part;
  }
  rated_power += more.rated_power * part;
  drawn_power += more.drawn_power * part;
}

std::optional<double> break_even_share(const HourlyCost& owning, double utilization, double usd_every_hour,
                                       double usd_per_used_hour) {
  // The lease of a link between sites is due either way.
  const double when_used = owning.power + (usd_every_hour > 0 ? 0 : owning.rent);
  const double extra_standing = (owning.total() - when_used - owning.site_link) * utilization - usd_every_hour;
  const double saved_by_use = usd_per_used_hour - when_used;
  if (extra_standing > saved_by_use) return std::nullopt;
  return extra_standing <= 0 ? 0 : extra_standing / saved_by_use;
}

std::optional<double> months_to_repay(double outlay_usd, double gain_usd_per_month, double cost_of_capital) {
  const double rate = cost_of_capital / 12;
  if (gain_usd_per_month <= outlay_usd * rate) return std::nullopt;
  const double simple = outlay_usd / gain_usd_per_month;
  return rate > 0 ? -std::log1p(-simple * rate) / std::log1p(rate) : simple;
}

std::vector<HourlyCost::Line> HourlyCost::lines() const {
  std::vector<Line> all{{"depreciation", depreciation},
                        {"financing", financing},
                        {"space", space},
                        {"support", support},
                        {"staff", staff},
                        {"power", power},
                        {"rent", rent},
                        {"unused_reservation", unused_reservation},
                        {"site_link", site_link}};
  std::erase_if(all, [](const Line& line) { return line.usd_per_hour == 0; });
  return all;
}

HourlyCost hourly_cost(const CostBasis& basis, const CostSettings& settings) {
  HourlyCost cost;
  cost.site_link = basis.lease_usd_per_month / hours_per_month / settings.utilization;
  cost.rent = settings.owned ? basis.rented_usd_per_hour : basis.rent_usd_per_hour;
  if (settings.rental.reserved()) cost.unused_reservation = cost.rent * (1 / settings.utilization - 1);
  if (!settings.owned) return cost;
  const OwnershipTerms& terms = settings.ownership;
  const double capital = basis.capital_usd();
  const double used_hours_a_year = hours_per_year * settings.utilization;
  cost.depreciation = capital * (1 - terms.residual_value) / terms.years / used_hours_a_year;
  if (terms.cost_of_capital > 0) {
    cost.financing = capital * monthly_capital_charge(terms) * 12 / used_hours_a_year - cost.depreciation;
  }
  cost.space = basis.rated_power.value / 1e3 * terms.space_usd_per_kw_month * 12 / used_hours_a_year;
  cost.support = (capital + basis.kept_usd) * terms.support / used_hours_a_year;
  cost.staff = (basis.gpus - basis.rented_gpus) * terms.staff_usd_per_gpu_year / used_hours_a_year;
  cost.power = basis.drawn_power.value / 1e3 * terms.pue * terms.usd_per_kwh;
  return cost;
}

}  // namespace rackcast
