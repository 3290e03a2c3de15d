#pragma once

#include <optional>
#include <span>
#include <string>

#include "models/cost/bill.hpp"
#include "scenarios/keys/json.hpp"
#include "scenarios/study/economics.hpp"

// What a vendor's terms do to a bill of materials.

namespace rackcast {

// The nodes that have to be bought to have the cluster's: whole racks of them, where a scale-up domain spans nodes.
// Where that is not the cluster's count, or a part of a rack is priced, `bill` gets a warning.
int nodes_sold(Bill& bill, const Cluster& cluster, const CostSettings& cost);

// Of a unit price so far from the catalog's that it may be a slip, such as a line's total.
std::optional<std::string> doubt_of_price(const BillItem& quoted, double listed_usd);

// Scales the prices in `bills`, which are all that is bought, until they add up to the vendor's total. Unit prices that
// the buyer stated stand, where that leaves something for the rest.
void spread_quote(std::span<Bill* const> bills, const CostSettings& cost);

// Adds `lifetime_usd` and `by_year` to a result's `cost`.
void add_lifetime_json(Json& json, const CostResult& cost);

}  // namespace rackcast
