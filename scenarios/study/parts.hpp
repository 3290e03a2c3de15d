#pragma once

#include <string>

#include "models/cost/bill.hpp"
#include "models/economics.hpp"
#include "scenarios/keys/json.hpp"
#include "scenarios/schema/scenario.hpp"

namespace rackcast {

// Everything bought, at the buyer's quotes or else the catalog's prices. Costs little more than `take_inventory`.
Bill bill_of_materials(const Cluster& cluster, const Economics& economics);

// One for each of `cluster.groups`, with its share of the switches and the storage. Each has the whole fabric's
// `inventory` and `cabling`.
std::vector<Bill> bills_by_group(const Scenario& scenario);

// The scenario's `cluster`, with all its groups but those that are rented beside owned ones.
Bill bill_of_cluster(const Scenario& scenario);

// Adds another pool's bill. A rack's size, power and cooling are then those of the fullest.
void add_bill(Bill& whole, const Bill& more);

// The bill of the scenario's cluster and of any others that its workload uses.
Bill bill_with_pools(const Scenario& scenario);

// Adds `switches`, `links`, `network_usd`, `capital_usd`, `items` and the rest to a JSON object; `warnings` too.
void add_parts_json(Json& document, const Bill& bill);

// The parts of that which a result's `cost` has too: `racks` and `items`; a price's `basis`, `date` and `source`.
void add_items_json(Json& object, const std::vector<BillItem>& items, const Racks& racks);
void add_price_json(Json& object, const Price& price);

}  // namespace rackcast
