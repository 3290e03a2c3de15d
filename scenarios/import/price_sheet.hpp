#pragma once

#include <string>
#include <string_view>

#include "models/cost/bill.hpp"

namespace rackcast {

// What `parts --csv` prints, for the buyer to fill in.
std::string write_price_sheet(const Bill& bill);

// The quotes in such a sheet, or in any table with a column of items and one of unit prices. `own_gpus` are the
// cluster's, whose servers are items even where the catalog lacks them. A price in another currency needs one of
// `rates`.
Quotes read_price_sheet(std::string_view text, const std::string& file, const std::vector<std::string>& own_gpus = {},
                        const ExchangeRates& rates = {});

}  // namespace rackcast
