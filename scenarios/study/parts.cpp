#include "scenarios/study/parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <span>

#include "scenarios/catalog/price_list.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/study/pricing/quotes.hpp"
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
    earlier->kept += item.kept;
  }
}

class BillWriter {
 public:
  BillWriter(Bill& bill, const Quotes& quotes) : bill_(bill), quotes_(quotes) {}

  void add(PartKind kind, const std::string& item, const std::string& description, double quantity, ListedPart part) {
    if (quantity <= 0) return;
    if (const auto quote = quotes_.find(item); quote != quotes_.end()) {
      const auto doubt = doubt_of_price({item, description, kind, quantity, {quote->second}}, part.price.usd);
      if (doubt && std::ranges::count(bill_.warnings, *doubt) == 0) bill_.warnings.push_back(*doubt);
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

std::string nic_item(const Cluster& cluster) {
  return fmt::format("nic-{}-{}g", technology_item(cluster), gigabits_of(cluster.node.nic_rate));
}

std::string word_overfull(const std::vector<OverfullSwitch>& overfull, int ports) {
  const OverfullSwitch& largest = *std::ranges::max_element(overfull, {}, &OverfullSwitch::ports_used);
  std::int64_t switches = 0;
  for (const OverfullSwitch& drawn : overfull) switches += drawn.switches();
  const std::string others =
      overfull.size() > 1 ? fmt::format(" In all, {} such drawn switches are priced as {}.", overfull.size(), switches)
                          : "";
  return fmt::format(
      "The topology's switch {} needs {} ports, and a switch has {}. It is timed as one switch, but priced as the {} "
      "that it would take{}.{} If it is one large switch, set cluster.fabric.switch_ports.",
      largest.name, largest.ports_used, ports, largest.switches(),
      largest.added_levels > 0 ? ", with the cables between them" : "", others);
}

void add_switches(BillWriter& writer, Bill& bill, const Cluster& cluster) {
  const Inventory& inventory = bill.inventory;
  if (!inventory.overfull.empty())
    bill.warnings.push_back(word_overfull(inventory.overfull, cluster.fabric.switch_ports));
  const double rate = gigabits_of(cluster.node.nic_rate);
  const int ports = cluster.fabric.switch_ports;
  writer.add(PartKind::network_switch, fmt::format("switch-{}-{}x{}g", technology_item(cluster), ports, rate),
             fmt::format("Switch with {} ports of {} Gb/s", ports, rate),
             static_cast<double>(inventory.leaves + inventory.spines + inventory.cores));
}

void add_cables(BillWriter& writer, std::span<const Cabling> all, const Cluster& cluster) {
  const std::string technology = technology_item(cluster);
  for (const Cabling& cabling : all) {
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

// Unless the scenario says, the link is priced as the fabric's own optics at both ends, which reach across a campus.
void add_site_link(BillWriter& writer, Bill& bill, const Cluster& cluster) {
  constexpr Seconds within_a_campus = microseconds(10);
  if (!cluster.has_sites() || !cluster.fabric.sites) return;
  const Sites& sites = *cluster.fabric.sites;
  const ListedPart optic = listed_or_bug(fmt::format("transceiver-{}-400g", technology_item(cluster)));
  const double ends = 2 * std::ceil(gigabits_of(sites.rate) / 400);
  ListedPart link{estimated_price(optic.price.usd * ends, "A transceiver at each end for every 400 Gb/s"),
                  optic.power * ends};
  if (sites.usd) link.price = {*sites.usd, PriceBasis::quote, {}, "cluster.sites.usd"};
  writer.add(PartKind::site_link, std::string(site_link_item),
             fmt::format("Link of {} Gb/s between the sites", gigabits_of(sites.rate)), 1, link);
  bill.lease_usd_per_month = sites.usd_per_month.value_or(0);
  if (sites.latency > within_a_campus && !sites.usd && !sites.usd_per_month) {
    bill.warnings.emplace_back(
        "The link between the sites is priced as optics for a campus, with no fibre and no line equipment: state "
        "cluster.sites.usd and usd_per_month.");
  }
}

ListedPart powered_server(const Node& node) {
  ListedPart server = listed_server(node);
  server.power += node.gpu.power * node.gpus;
  return server;
}

// Its racks, servers and NICs. Nodes have NICs only where they are `joined` to others.
void add_nodes(BillWriter& writer, Bill& bill, const Cluster& cluster, bool joined, const Economics& economics) {
  const Node& node = cluster.node;
  const ListedPart server = powered_server(node);
  const int nics = joined ? node.nics : 0;
  const Watts nic_power = nics > 0 ? listed_or_bug(nic_item(cluster)).power * nics : Watts{};
  bill.racks = fill_racks(cluster, server.power + nic_power, economics.cost.ownership.rack_power);
  const int spare_nodes = economics.reliability.spare_nodes.value_or(0);
  writer.add(PartKind::server, fmt::format("server-{}x-{}", node.gpus, item_name(node.gpu.name)),
             fmt::format("Server with {} x {} and no NICs{}", node.gpus, node.gpu.name,
                         spare_nodes > 0 ? fmt::format(" ({} spare)", spare_nodes) : ""),
             nodes_sold(bill, cluster, economics.cost) + spare_nodes, server);
  writer.add(PartKind::nic, nic_item(cluster), fmt::format("NIC of {} Gb/s", gigabits_of(node.nic_rate)),
             1.0 * cluster.nodes * nics);
}

void add_storage(BillWriter& writer, const Cluster& cluster, const Economics& economics) {
  const Storage storage = sized_storage(economics.storage, cluster);
  writer.add(PartKind::storage, fmt::format("storage-{}-tb", storage.name),
             fmt::format("A terabyte of {} storage", storage.name),
             std::ceil(storage.capacity.value / 1e12 * (storage.shared ? 1 : cluster.nodes)));
}

void add_racks_and_spares(BillWriter& writer, const Racks& racks, const Cluster& cluster) {
  const Node& node = cluster.node;
  writer.add(PartKind::rack, racks.liquid ? "rack-liquid" : "rack-air",
             racks.liquid ? "Liquid-cooled rack" : "Air-cooled rack", static_cast<double>(racks.count));
  writer.add(PartKind::spares, fmt::format("spare-parts-{}x-{}", node.gpus, item_name(node.gpu.name)),
             "Spare parts for one server", cluster.nodes, spare_parts_for(powered_server(node)));
}

// Deals whole parts to the groups' bills, in proportion to `weights`. Shares that are not bought are rounded down,
// since a part that new nodes need too has to be bought.
void share_out(const Scenario& scenario, const Bill& shared, const std::vector<double>& weights,
               std::vector<Bill>& bills) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<std::size_t> turns(bills.size());
  std::iota(turns.begin(), turns.end(), 0);
  std::ranges::stable_partition(
      turns, [&](std::size_t index) { return tenure_of(scenario, scenario.groups[index]) != Tenure::bought; });
  std::ranges::copy(shared.warnings, std::back_inserter(bills[turns.back()].warnings));
  for (const BillItem& item : shared.items) {
    double before = 0;
    for (const std::size_t index : turns) {
      BillItem part = item;
      part.quantity =
          std::floor(item.quantity * (before + weights[index]) / total) - std::floor(item.quantity * before / total);
      before += weights[index];
      if (part.quantity > 0) add_bill_item(bills[index].items, part);
    }
  }
}

// Each group has its own cables to the leaves, and a share of the rest by its nodes.
void add_shared_fabric(const Scenario& scenario, const Cluster& cabled, std::vector<Bill>& bills) {
  const Quotes& quotes = scenario.economics.cost.quotes;
  Bill shared;
  for (const Bill& bill : bills) add_bill(shared, {.racks = bill.racks});
  shared.inventory = take_inventory(machine_of(scenario));
  shared.cabling = lay_cables(cabled, shared.inventory, shared.racks);
  std::vector<Cabling> between_switches = shared.cabling;
  std::erase_if(between_switches, [](const Cabling& cabling) { return cabling.run.tier == Tier::node_leaf; });
  BillWriter writer(shared, quotes);
  add_switches(writer, shared, cabled);
  add_cables(writer, between_switches, cabled);
  std::vector<double> weights;
  for (const ClusterGroup& group : scenario.groups) {
    Bill& bill = bills[weights.size()];
    weights.push_back(group.node.nics > 0 ? group.nodes : 0);
    bill.inventory = shared.inventory;
    bill.cabling = shared.cabling;
    Cabling own = shared.cabling.front();
    own.run = {Tier::node_leaf, std::int64_t{group.nodes} * group.node.nics, group.node.nic_rate};
    BillWriter own_writer(bill, quotes);
    add_cables(own_writer, {&own, 1}, cabled);
  }
  share_out(scenario, shared, weights, bills);
}

void add_shared_storage(const Scenario& scenario, std::vector<Bill>& bills) {
  std::vector<double> weights;
  weights.reserve(scenario.groups.size());
  for (const ClusterGroup& group : scenario.groups) weights.push_back(group.gpus());
  Cluster whole{.nodes = static_cast<int>(std::accumulate(weights.begin(), weights.end(), 0.0)), .node = {.gpus = 1}};
  Bill shared;
  BillWriter writer(shared, scenario.economics.cost.quotes);
  add_storage(writer, whole, scenario.economics);
  share_out(scenario, shared, weights, bills);
}

void warn_of_nodes(Bill& bill, const Cluster& cluster, const CostSettings& cost) {
  const BillItem& server = bill.items.front();
  if (!has_listed_server(cluster.node.gpu) && !cost.total_usd() && server.price.basis != PriceBasis::quote) {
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
}

// Of the quotes that no item of `bills` takes.
void warn_of_unused_quotes(Bill& bill, std::span<const Bill> bills, const CostSettings& cost) {
  std::vector<std::string> unused;
  for (const auto& quote : cost.quotes) {
    const auto takes_it = [&](const Bill& each) {
      return std::ranges::count(each.items, quote.first, &BillItem::item) > 0;
    };
    if (std::ranges::none_of(bills, takes_it)) unused.push_back(quote.first);
  }
  if (!unused.empty()) {
    bill.warnings.push_back(
        fmt::format("cost.prices quotes parts that this cluster does not have: {}.", join_words(unused)));
  }
}

}  // namespace

Bill bill_of_materials(const Cluster& cluster, const Economics& economics) {
  Bill bill;
  BillWriter writer(bill, economics.cost.quotes);
  if (cluster.has_fabric()) bill.inventory = take_inventory(cluster);
  add_nodes(writer, bill, cluster, cluster.has_fabric(), economics);
  bill.cabling = lay_cables(cluster, bill.inventory, bill.racks);
  add_switches(writer, bill, cluster);
  add_cables(writer, bill.cabling, cluster);
  add_site_link(writer, bill, cluster);
  add_storage(writer, cluster, economics);
  add_racks_and_spares(writer, bill.racks, cluster);
  warn_of_nodes(bill, cluster, economics.cost);
  warn_of_unused_quotes(bill, {&bill, 1}, economics.cost);
  return bill;
}

std::vector<Bill> bills_by_group(const Scenario& scenario) {
  const std::vector<ClusterGroup>& groups = scenario.groups;
  if (groups.empty()) return {};
  const Economics& economics = scenario.economics;
  const Cluster cabled = machine_of(scenario).cabled_as();
  std::vector<Bill> bills;
  for (const ClusterGroup& group : groups) {
    const Cluster cluster = cluster_of(scenario, group);
    Bill& bill = bills.emplace_back();
    BillWriter writer(bill, economics.cost.quotes);
    add_nodes(writer, bill, cluster, cabled.has_fabric(), economics);
    if (!economics.storage.shared) add_storage(writer, cluster, economics);
    add_racks_and_spares(writer, bill.racks, cluster);
    warn_of_nodes(bill, cluster, economics.cost);
  }
  if (cabled.has_fabric()) add_shared_fabric(scenario, cabled, bills);
  if (economics.storage.shared) add_shared_storage(scenario, bills);
  for (std::size_t index = 0; index < groups.size(); ++index) {
    if (tenure_of(scenario, groups[index]) != Tenure::kept) continue;
    for (BillItem& item : bills[index].items) item.kept = item.quantity;
  }
  // What no group has a share in stands with the last that is owned.
  std::size_t owner = groups.size() - 1;
  while (owner > 0 && tenure_of(scenario, groups[owner]) == Tenure::rented) --owner;
  BillWriter writer(bills[owner], economics.cost.quotes);
  add_site_link(writer, bills[owner], cabled);
  warn_of_unused_quotes(bills[owner], bills, economics.cost);
  return bills;
}

namespace {

Bill bill_before_quote(const Scenario& scenario) {
  if (scenario.groups.empty()) return bill_of_materials(scenario.cluster, scenario.economics);
  const std::vector<Bill> bills = bills_by_group(scenario);
  Bill whole;
  for (std::size_t index = 0; index < bills.size(); ++index) {
    const ClusterGroup& group = scenario.groups[index];
    if (scenario.economics.cost.owned && tenure_of(scenario, group) == Tenure::rented) {
      whole.warnings.push_back(
          fmt::format(R"(The group "{}" is rented, so its parts are not on the bill.)", group.name));
    } else {
      add_bill(whole, bills[index]);
    }
  }
  whole.inventory = bills.front().inventory;
  whole.cabling = bills.front().cabling;
  std::ranges::stable_sort(whole.items, {}, &BillItem::kind);
  return whole;
}

Bill at_quoted_total(Bill bill, const CostSettings& cost) {
  spread_quote(std::array{&bill}, cost);
  bill.quoted_usd = cost.total_usd();
  return bill;
}

}  // namespace

Bill bill_of_cluster(const Scenario& scenario) {
  // A quote covers the workload's own pools too, so it says nothing of this bill where there are any.
  if (!kind_of(scenario).other_clusters(scenario).empty()) return bill_before_quote(scenario);
  return at_quoted_total(bill_before_quote(scenario), scenario.economics.cost);
}

void add_bill(Bill& whole, const Bill& more) {
  for (const BillItem& item : more.items) add_bill_item(whole.items, item);
  whole.racks = {whole.racks.count + more.racks.count, std::max(whole.racks.nodes_per_rack, more.racks.nodes_per_rack),
                 std::max(whole.racks.power, more.racks.power), whole.racks.liquid || more.racks.liquid};
  whole.lease_usd_per_month += more.lease_usd_per_month;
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
  Bill bill = bill_before_quote(scenario);
  for (const Cluster* other : kind_of(scenario).other_clusters(scenario)) {
    add_bill(bill, bill_of_materials(*other, scenario.economics));
  }
  return at_quoted_total(std::move(bill), scenario.economics.cost);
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
    if (item.kept > 0) line["kept"] = std::llround(item.kept);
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
  if (bill.lease_usd_per_month > 0) document["site_link_usd_per_month"] = bill.lease_usd_per_month;
  document["rated_power_w"] = bill.power().value;
  add_items_json(document, bill.items, bill.racks);
  Json& warnings = document["warnings"];
  if (warnings.is_null()) warnings = Json::array();
  for (const std::string& warning : bill.warnings) warnings.push_back(warning);
}

}  // namespace rackcast
