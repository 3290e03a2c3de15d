#include "models/cost/cost_settings.hpp"

#include <array>

namespace rackcast {

std::string basis_name(PriceBasis basis) {
  constexpr std::array names{"quote", "published", "estimate"};
  return names.at(static_cast<std::size_t>(basis));
}

std::string Price::label() const { return date.empty() ? basis_name(basis) : basis_name(basis) + " (" + date + ")"; }

std::optional<double> CostSettings::total_usd() const {
  if (!quote) return quote_usd;
  return quote->amount * (quote->currency == "USD" ? 1 : exchange_rates.at(quote->currency));
}

}  // namespace rackcast
