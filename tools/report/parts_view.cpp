#include "tools/report/parts_view.hpp"

#include <fmt/core.h>

namespace rackcast {
namespace {

Cell exact_usd_cell(double usd, Tone tone = Tone::plain) { return {format_usd_exactly(usd), usd, tone}; }

Table bill_table(const Bill& bill) {
  Table table{{},
              {{"Item", "item"},
               {"Quantity", "quantity"},
               {"Each", "unit_usd"},
               {"Total", "total_usd"},
               {"Power", "power_w"},
               {"Price is", "basis"}}};
  for (const BillItem& item : bill.items) {
    const double watts = item.power.value * item.quantity;
    table.rows.push_back({item.item, Cell(item.quantity, Measure::count), exact_usd_cell(item.price.usd),
                          exact_usd_cell(item.usd()), watts > 0 ? Cell(watts, Measure::watts) : Cell(),
                          Cell(item.price.label(), item.price.basis == PriceBasis::quote ? Tone::good : Tone::faint)});
  }
  table.rows.push_back({Cell("Total", Tone::strong), Cell(), Cell(), exact_usd_cell(bill.capital_usd(), Tone::strong),
                        Cell(bill.power().value, Measure::watts, Tone::strong)});
  return table;
}

void add_fabric_parts(Document& document, const Bill& bill) {
  const Inventory& inventory = bill.inventory;
  document.section("Network");
  std::string switches = format_counted(inventory.leaves, "leaf switch", "leaf switches");
  if (inventory.spines > 0) switches += ", " + format_counted(inventory.spines, "spine");
  if (inventory.cores > 0) switches += ", " + format_counted(inventory.cores, "core");
  document.add(Paragraph{fmt::format("{} and {}. With cables and optics they cost {}, {} of the capital.", switches,
                                     format_counted(inventory.nics, "NIC"), format_usd(bill.network_usd()),
                                     format_share(bill.network_usd() / bill.capital_usd()))});
  Table table{{}, {{"Tier"}, {"Cables"}, {"Rate"}, {"Kind"}, {"Typical length"}}};
  for (const Cabling& cabling : bill.cabling) {
    table.rows.push_back({tier_name(cabling.run.tier), Cell(static_cast<double>(cabling.run.cables), Measure::count),
                          Cell(cabling.run.rate.value, Measure::bit_rate), cabling.optical ? "optical" : "copper",
                          Cell(fmt::format("{:.0f} m", cabling.metres), cabling.metres)});
  }
  document.add(std::move(table));
}

}  // namespace

std::string describe_racks(const Racks& racks) {
  return fmt::format("{} of {}, {} each, {}", format_counted(racks.count, "rack"),
                     format_counted(racks.nodes_per_rack, "node"), format_power(racks.power),
                     racks.liquid ? "liquid-cooled" : "air-cooled");
}

void add_parts_sections(Document& document, const Bill& bill) {
  document.section("Bill of materials");
  document.add(bill_table(bill));
  document.add(Paragraph{describe_racks(bill.racks) + "."});
  document.add(Paragraph{"To use your own quotes, fill in the sheet that --csv writes and name it as cost.prices.",
                         Tone::faint});
  if (!bill.cabling.empty()) add_fabric_parts(document, bill);

  document.section("Sources of the prices", Audience::html_only);
  Table sources{{}, {{"Item"}, {"What it is"}, {"Price is"}, {"Source"}}};
  for (const BillItem& item : bill.items) {
    sources.rows.push_back({item.item, item.description, item.price.label(), item.price.source});
  }
  document.add(std::move(sources));
}

}  // namespace rackcast
