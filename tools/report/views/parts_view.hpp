#pragma once

#include <span>

#include "scenarios/study/result.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// The bill of materials: items, the fabric by tier, and racks. The caller adds `bill.warnings`. For --csv, see
// `write_price_sheet` in scenarios/import/price_sheet.hpp.
void add_parts_sections(Document& document, const Bill& bill);

// What the results that are owned cost to buy, by kind of part.
void add_capital_chart(Document& document, std::span<const Result> results);

// "32 air-cooled racks of up to 4 nodes and 40.8 kW".
std::string describe_racks(const Racks& racks);

}  // namespace rackcast
