#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/cost/cost_settings.hpp"

namespace rackcast {

constexpr double hours_per_year = 8760;
constexpr double hours_per_month = hours_per_year / 12;

// All that the price of an hour needs to know of the hardware and its use.
struct CostBasis {
  double server_usd = 0, network_usd = 0, other_usd = 0;
  Watts rated_power;
  Watts drawn_power;  // while the job runs, before the facility's overhead
  double gpus = 0;
  double rent_usd_per_hour = 0;                     // for all its GPUs
  double kept_usd = 0;                              // the price of what is owned already, on which support is still due
  double rented_gpus = 0, rented_usd_per_hour = 0;  // of groups that are rented beside owned ones
  double lease_usd_per_month = 0;                   // of the link between sites

  double capital_usd() const { return server_usd + network_usd + other_usd; }
  CostBasis share(double part) const;
  void add(const CostBasis& more, double part = 1);
};

// In dollars for an hour in use.
struct HourlyCost {
  double depreciation = 0, financing = 0, space = 0, support = 0, staff = 0, power = 0;
  double rent = 0, unused_reservation = 0, site_link = 0;

  struct Line {
    std::string name;
    double usd_per_hour = 0;
  };
  std::vector<Line> lines() const;  // those that are not zero
  double operating() const { return space + support + staff + power + rent + unused_reservation + site_link; }
  double total() const { return depreciation + financing + operating(); }
};

HourlyCost hourly_cost(const CostBasis& basis, const CostSettings& settings);

// The utilization above which `owning`, priced at `utilization`, beats paying for every hour and for each used one.
// Zero where it always does, and none where it never does.
std::optional<double> break_even_share(const HourlyCost& owning, double utilization, double usd_every_hour,
                                       double usd_per_used_hour);

// Until a monthly gain has repaid an outlay with interest; none where it never does.
std::optional<double> months_to_repay(double outlay_usd, double gain_usd_per_month, double cost_of_capital);

}  // namespace rackcast
