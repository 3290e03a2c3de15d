#pragma once

#include "models/cost/bill.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// The bill of materials: items, the fabric by tier, and racks. The caller adds `bill.warnings`. For --csv, see
// `write_price_sheet` in scenarios/import/price_sheet.hpp.
void add_parts_sections(Document& document, const Bill& bill);

// "32 racks of 4 nodes, 40.8 kW each, air-cooled".
std::string describe_racks(const Racks& racks);

}  // namespace rackcast
