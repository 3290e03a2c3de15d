#include "scenarios/study/parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/catalog/price_list.hpp"
#include "scenarios/keys/names.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

double gigabits_of(DataRate rate) { return std::round(rate / gigabits_per_second(1) * 1e6) / 1e6; }

ListedPart listed_or_bug(const std::string& item) {
  const std::optional<ListedPart> part = listed_part(item);
  ensure(part.has_value(), "the price list lacks an item of the bill");
  return *part;
}

void add_bill_item(std::vector<BillItem>& items, const BillItem& item) {
  const auto earlier = std::ranges::find(items, item.item, &BillItem::item);
  if (earlier == items.end()) {
    items.push_back(item);
  } else {
    earlier->quantity += item.quantity;
  }
}

class BillWriter {
 public:
  BillWriter(Bill& bill, const Quotes& quotes) : bill_(bill), quotes_(quotes) {}

  void add(PartKind kind, const std::string& item, const std::string& description, double quantity, ListedPart part) {
    if (quantity <= 0) return;
    if (const auto quote = quotes_.find(item); quote != quotes_.end()) {
      part.price = {quote->second, PriceBasis::quote, {}, "cost.prices"};
    }
    add_bill_item(bill_.items, {item, description, kind, quantity, part.price, part.power});
  }
  void add(PartKind kind, const std::string& item, const std::string& description, double quantity) {
    if (quantity > 0) add(kind, item, description, quantity, listed_or_bug(item));
  }

 private:
  Bill& bill_;
  const Quotes& quotes_;
};

// Slingshot and the like are their own items, so that each can be quoted; an unknown technology is bought as RoCE.
std::string technology_item(const Cluster& cluster) {
  const std::string name = item_name(cluster.fabric.technology.name);
  return listed_part(fmt::format("nic-{}-400g", name)) ? name : "roce";
}

void add_network_items(BillWriter& writer, const Bill& bill, const Cluster& cluster, const std::string& nic) {
  const std::string technology = technology_item(cluster);
  const double rate = gigabits_of(cluster.node.nic_rate);
  const Inventory& inventory = bill.inventory;
  const int ports = cluster.fabric.switch_ports;
  writer.add(PartKind::nic, nic, fmt::format("NIC of {} Gb/s", rate), static_cast<double>(inventory.nics));
  writer.add(PartKind::network_switch, fmt::format("switch-{}-{}x{}g", technology, ports, rate),
             fmt::format("Switch with {} ports of {} Gb/s", ports, rate),
             static_cast<double>(inventory.leaves + inventory.spines + inventory.cores));
  for (const Cabling& cabling : bill.cabling) {
    const double gbps = gigabits_of(cabling.run.rate);
    const auto cables = static_cast<double>(cabling.run.cables);
    if (cabling.optical) {
      writer.add(PartKind::transceiver, fmt::format("transceiver-{}-{}g", technology, gbps),
                 fmt::format("Optical transceiver of {} Gb/s", gbps), 2 * cables);
      writer.add(PartKind::fibre_cable, "fibre-cable", "Fibre cable", cables);
    } else {
      writer.add(PartKind::copper_cable, fmt::format("copper-cable-{}-{}g", technology, gbps),
                 fmt::format("Passive copper cable of {} Gb/s", gbps), cables);
    }
  }
}

void warn_of_bill(Bill& bill, const Cluster& cluster, const CostSettings& cost) {
  const BillItem& server = bill.items.front();
  if (!has_listed_server(cluster.node.gpu) && server.price.basis != PriceBasis::quote) {
    bill.warnings.push_back(
        fmt::format("The catalog has no price for this GPU, so its server is estimated at ${:.0f}: "
                    "quote \"{}\" in cost.prices.",
                    server.price.usd, server.item));
  }
  const Watts limit = cost.ownership.rack_power;
  if (limit.value > 0 && bill.racks.power > limit) {
    bill.warnings.push_back(fmt::format("A rack draws {:.1f} kW and cannot be split, but cost.rack_power is {:.1f} kW.",
                                        bill.racks.power.value / 1e3, limit.value / 1e3));
  }
  if (bill.racks.liquid) {
    bill.warnings.push_back(fmt::format("A rack draws {:.0f} kW and needs liquid cooling: air cools about {:.0f} kW.",
                                        bill.racks.power.value / 1e3, air_cooling_limit.value / 1e3));
  }
  std::vector<std::string> unused;
  for (const auto& quote : cost.quotes) {
    const auto is_quoted = [&](const BillItem& item) { return item.item == quote.first; };
    if (std::none_of(bill.items.begin(), bill.items.end(), is_quoted)) unused.push_back(quote.first);
  }
  if (!unused.empty()) {
    bill.warnings.push_back(
        fmt::format("cost.prices quotes parts that this cluster does not have: {}.", join_words(unused)));
  }
}

}  // namespace

Bill bill_of_materials(const Cluster& cluster, const Economics& economics) {
  const Node& node = cluster.node;
  Bill bill;
  BillWriter writer(bill, economics.cost.quotes);
  std::string nic;
  ListedPart server = listed_server(node);
  server.power += node.gpu.power * node.gpus;
  Watts node_power = server.power;
  if (cluster.has_fabric()) {
    bill.inventory = take_inventory(cluster);
    nic = fmt::format("nic-{}-{}g", technology_item(cluster), gigabits_of(node.nic_rate));
    node_power += listed_or_bug(nic).power * node.nics;
  }
  bill.racks = fill_racks(cluster, node_power, economics.cost.ownership.rack_power);
  bill.cabling = lay_cables(cluster, bill.inventory, bill.racks);

  const std::string size = fmt::format("{}x-{}", node.gpus, item_name(node.gpu.name));
  const int spare_nodes = economics.reliability.spare_nodes.value_or(0);
  writer.add(PartKind::server, "server-" + size,
             fmt::format("Server with {} x {} and no NICs{}", node.gpus, node.gpu.name,
                         spare_nodes > 0 ? fmt::format(" ({} spare)", spare_nodes) : ""),
             cluster.nodes + spare_nodes, server);
  if (cluster.has_fabric()) add_network_items(writer, bill, cluster, nic);
  const Storage storage = sized_storage(economics.storage, cluster);
  writer.add(PartKind::storage, fmt::format("storage-{}-tb", storage.name),
             fmt::format("A terabyte of {} storage", storage.name),
             std::ceil(storage.capacity.value / 1e12 * (storage.shared ? 1 : cluster.nodes)));
  writer.add(PartKind::rack, bill.racks.liquid ? "rack-liquid" : "rack-air",
             bill.racks.liquid ? "Liquid-cooled rack" : "Air-cooled rack", static_cast<double>(bill.racks.count));
  writer.add(PartKind::spares, "spare-parts-" + size, "Spare parts for one server", cluster.nodes,
             spare_parts_for(server));
  warn_of_bill(bill, cluster, economics.cost);
  return bill;
}

void add_bill(Bill& whole, const Bill& more) {
  for (const BillItem& item : more.items) add_bill_item(whole.items, item);
  whole.racks = {whole.racks.count + more.racks.count, std::max(whole.racks.nodes_per_rack, more.racks.nodes_per_rack),
                 std::max(whole.racks.power, more.racks.power), whole.racks.liquid || more.racks.liquid};
  Inventory& inventory = whole.inventory;
  inventory.nics += more.inventory.nics;
  inventory.leaves += more.inventory.leaves;
  inventory.spines += more.inventory.spines;
  inventory.cores += more.inventory.cores;
  std::ranges::copy(more.inventory.runs, std::back_inserter(inventory.runs));
  std::ranges::copy(more.cabling, std::back_inserter(whole.cabling));
  std::ranges::copy(more.warnings, std::back_inserter(whole.warnings));
}

Bill bill_with_pools(const Scenario& scenario) {
  Bill bill = bill_of_materials(scenario.cluster, scenario.economics);
  for (const Cluster* other : kind_of(scenario).other_clusters(scenario)) {
    add_bill(bill, bill_of_materials(*other, scenario.economics));
  }
  return bill;
}

void add_price_json(Json& object, const Price& price) {
  object["basis"] = basis_name(price.basis);
  if (!price.date.empty()) object["date"] = price.date;
  object["source"] = price.source;
}

void add_items_json(Json& object, const std::vector<BillItem>& items, const Racks& racks) {
  Json& rack = object["racks"];
  rack["count"] = racks.count;
  rack["nodes_per_rack"] = racks.nodes_per_rack;
  rack["power_w"] = racks.power.value;
  rack["cooling"] = racks.liquid ? "liquid" : "air";
  Json& list = object["items"] = Json::array();
  for (const BillItem& item : items) {
    Json& line = list.emplace_back();
    line["item"] = item.item;
    line["description"] = item.description;
    line["category"] = category_name(item.kind);
    line["quantity"] = std::llround(item.quantity);
    line["unit_usd"] = item.price.usd;
    line["total_usd"] = item.usd();
    line["power_w"] = item.power.value * item.quantity;
    add_price_json(line, item.price);
  }
}

void add_parts_json(Json& document, const Bill& bill) {
  const Inventory& inventory = bill.inventory;
  Json& switches = document["switches"];
  switches["leaf"] = inventory.leaves;
  switches["spine"] = inventory.spines;
  switches["core"] = inventory.cores;
  Json& links = document["links"];
  links["node_leaf"] = inventory.cables(Tier::node_leaf);
  links["leaf_spine"] = inventory.cables(Tier::leaf_spine);
  links["spine_core"] = inventory.cables(Tier::spine_core);
  links["group_local"] = inventory.cables(Tier::group_local);
  links["group_global"] = inventory.cables(Tier::group_global);
  document["nics"] = inventory.nics;
  Json& cables = document["cables"] = Json::array();
  for (const Cabling& cabling : bill.cabling) {
    Json& line = cables.emplace_back();
    line["tier"] = tier_name(cabling.run.tier);
    line["count"] = cabling.run.cables;
    line["kind"] = cabling.optical ? "optical" : "copper";
    line["length_m"] = cabling.metres;
    line["bytes_per_s"] = cabling.run.rate.value;
  }
  document["network_usd"] = bill.network_usd();
  document["capital_usd"] = bill.capital_usd();
  document["rated_power_w"] = bill.power().value;
  add_items_json(document, bill.items, bill.racks);
  Json& warnings = document["warnings"];
  if (warnings.is_null()) warnings = Json::array();
  for (const std::string& warning : bill.warnings) warnings.push_back(warning);
}

}  // namespace rackcast
