#include "tools/report/views/parts_view.hpp"

#include <fmt/core.h>

#include <cmath>

#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/study_views.hpp"

namespace rackcast {
namespace {

constexpr const char* capital_heading = "The price to buy, by item";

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
    const std::string kept = item.kept > 0 ? fmt::format(" ({} kept)", format_count(std::llround(item.kept))) : "";
    table.rows.push_back({item.item + kept, Cell(item.quantity, Measure::count), exact_usd_cell(item.price.usd),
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
  const std::string price =
      bill.capital_usd() > 0
          ? fmt::format("With cables and optics they cost {}, {} of the capital.", format_usd(bill.network_usd()),
                        format_share(bill.network_usd() / bill.capital_usd()))
          : "None of it has to be bought.";
  document.add(Paragraph{fmt::format("{} and {}. {}", switches, format_counted(inventory.nics, "NIC"), price)});
  if (bill.lease_usd_per_month > 0) {
    document.add(Paragraph{
        fmt::format("The link between the sites is leased at {} a month.", format_usd(bill.lease_usd_per_month))});
  }
  Table table{{}, {{"Tier"}, {"Cables"}, {"Rate"}, {"Kind"}, {"Typical length"}}};
  for (const Cabling& cabling : bill.cabling) {
    table.rows.push_back({tier_name(cabling.run.tier), Cell(static_cast<double>(cabling.run.cables), Measure::count),
                          Cell(cabling.run.rate.value, Measure::bit_rate), cabling.optical ? "optical" : "copper",
                          Cell(fmt::format("{:.0f} m", cabling.metres), cabling.metres)});
  }
  document.add(std::move(table));
}

const char* purchase_label(PartKind kind) {
  if (kind == PartKind::server) return "Servers";
  if (kind == PartKind::nic) return "NICs";
  if (kind == PartKind::network_switch) return "Switches";
  if (is_network(kind)) return "Cables and optics";
  return kind == PartKind::storage ? "Storage" : "Racks and spares";
}

void add_purchases(StackedChart& chart, const std::string& name, const std::vector<BillItem>& items) {
  if (items.empty()) return;
  chart.stacks.push_back({name});
  for (const BillItem& item : items) chart.add(purchase_label(item.kind), item.usd());
}

void add_price_sources(Document& document, const Bill& bill) {
  document.section("Sources of the prices", Audience::html_only);
  Table sources{{}, {{"Item"}, {"What it is"}, {"Price is"}, {"Source"}}};
  for (const BillItem& item : bill.items) {
    sources.rows.push_back({item.item, item.description, item.price.label(), item.price.source});
  }
  document.add(std::move(sources));
}

}  // namespace

std::string describe_racks(const Racks& racks) {
  return fmt::format("{} of up to {} and {}",
                     format_counted(racks.count, racks.liquid ? "liquid-cooled rack" : "air-cooled rack"),
                     format_counted(racks.nodes_per_rack, "node"), format_power(racks.power));
}

void add_parts_sections(Document& document, const Bill& bill) {
  document.section("Bill of materials");
  document.add(bill_table(bill));
  document.add(Paragraph{describe_racks(bill.racks) + "."});
  document.add(Paragraph{
      "To use your own quotes, fill in the sheet from rackcast parts --csv and name it as cost.prices.", Tone::faint});
  if (!bill.cabling.empty()) add_fabric_parts(document, bill);
}

void add_capital_chart(Document& document, std::span<const Result> results) {
  StackedChart chart{.unit = Measure::usd};
  for (const Result& result : results) add_purchases(chart, result.name(), result.economics.cost.items);
  // A lone stack is drawn without its label.
  if (chart.stacks.size() == 1 && results.size() > 1) chart.title = chart.stacks.front().label;
  document.section(capital_heading, Audience::html_only);
  document.add(std::move(chart));
}

Document bill_view(const Scenario& scenario, const Bill& bill) {
  const double capital = bill.capital_usd();
  Document document{.title = scenario.name,
                    .subtitle = describe_cluster(scenario) + ".",
                    .verdict = fmt::format("The cluster costs {} to buy and is rated at {}.", format_usd(capital),
                                           format_power(bill.power())),
                    .warnings = bill.warnings};
  if (bill.network_usd() > 0) {
    document.reason = fmt::format("The network is {} of that price, or {}.", format_usd(bill.network_usd()),
                                  format_share(bill.network_usd() / capital));
  }
  int bought = 0;
  for (const ClusterGroup& group : groups_of(scenario)) {
    if (!scenario.economics.cost.owned || tenure_of(scenario, group) == Tenure::bought) bought += group.gpus();
  }
  document.key_figures = {
      {"Price to buy", format_usd(capital),
       bought > 0 ? format_usd(capital / bought) + " a " + processor_noun(scenario.cluster) : "no node is bought"},
      {"Network", format_usd(bill.network_usd()), "NICs, switches, cables and optics"},
      {"Rated power", format_power(bill.power()), "in " + format_counted(bill.racks.count, "rack")}};
  StackedChart chart{.unit = Measure::usd};
  add_purchases(chart, scenario.name, bill.items);
  document.section(capital_heading, Audience::html_only);
  document.add(std::move(chart));
  add_parts_sections(document, bill);
  add_price_sources(document, bill);
  return document;
}

}  // namespace rackcast
