#pragma once

#include <map>
#include <optional>
#include <string>

#include "sim/quantity.hpp"

namespace rackcast {

enum class PriceBasis { quote, published, estimate };

std::string basis_name(PriceBasis basis);

struct Price {
  double usd = 0;
  PriceBasis basis = PriceBasis::estimate;
  std::string date;  // of a published figure
  std::string source;

  std::string label() const;  // "quote", "estimate" or "published (2025-01)"
};

// The buyer's unit prices, by item of the bill of materials.
using Quotes = std::map<std::string, double, std::less<>>;
constexpr double dearest_quote_usd = 1e12;

// Dollars for one of each other currency, by its three-letter code.
using ExchangeRates = std::map<std::string, double, std::less<>>;

struct Money {
  double amount = 0;
  std::string currency = "USD";
};

// docs/cost.md gives the source of each default.
struct OwnershipTerms {
  double years = 4;
  double cost_of_capital = 0.08;  // a year
  double residual_value = 0.05;   // share of the capital recovered at the end
  double usd_per_kwh = 0.0826;
  double pue = 1.25;
  double space_usd_per_kw_month = 194.95;  // of rated power
  double support = 0.02;                   // share of the capital, a year
  double staff_usd_per_gpu_year = 500;
  Watts rack_power;  // 0: what air cools, or for a rack-scale domain what it needs
};

enum class RentalTerm { on_demand, reserved_1y, reserved_3y, spot };

struct RentalTerms {
  std::optional<double> usd_per_gpu_hour;  // none: the catalog's
  std::string provider;                    // empty: the market, or else the cheapest that offers this GPU and term
  RentalTerm term = RentalTerm::on_demand;
  Seconds preemption_mtbf = days(7);  // of one spot node

  bool reserved() const { return term == RentalTerm::reserved_1y || term == RentalTerm::reserved_3y; }
};

// How a group of nodes is paid for. One that is `kept` is owned already, and costs only its running.
enum class Tenure { bought, kept, rented };

struct CostSettings {
  bool owned = true;
  double utilization = 0.8;      // share of the hours in use; rented hours are paid unused only when reserved
  bool charge_idle_gpus = true;  // a job on part of the cluster pays for all of it
  OwnershipTerms ownership;
  RentalTerms rental;  // when owned: the rent that owning is weighed against
  Quotes quotes;
  ExchangeRates exchange_rates;
  std::optional<double> quote_usd;  // a vendor's total for all that is bought
  std::optional<Money> quote;       // the same, in any currency that has a rate
  std::optional<bool> whole_racks;  // none: unless the cluster is half a rack or less, or idle GPUs are free

  std::optional<double> total_usd() const;  // whichever quote is given
};

}  // namespace rackcast
