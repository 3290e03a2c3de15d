#pragma once

#include <string>

#include "models/cost/bill.hpp"
#include "models/economics.hpp"
#include "scenarios/format/json.hpp"

namespace rackcast {

// Everything bought, at the buyer's quotes or else the catalog's prices. Costs little more than `take_inventory`.
Bill bill_of_materials(const Cluster& cluster, const Economics& economics);

struct CapitalAndPower {
  double capital_usd = 0;
  Watts power;  // rated, before the facility's overhead
};

// For pruning a search without simulating anything.
CapitalAndPower capital_and_power(const Cluster& cluster, const Economics& economics);

// Adds `switches`, `links`, `network_usd`, `capital_usd`, `items` and the rest to a JSON object; `warnings` too.
void add_parts_json(Json& document, const Bill& bill);

// The parts of that which a result's `cost` has too: `racks` and `items`; a price's `basis`, `date` and `source`.
void add_items_json(Json& object, const std::vector<BillItem>& items, const Racks& racks);
void add_price_json(Json& object, const Price& price);

}  // namespace rackcast
