#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/cost/cost_settings.hpp"
#include "topologies/fabrics/inventory.hpp"

namespace rackcast {

enum class PartKind {
  server,
  nic,
  network_switch,
  copper_cable,
  fibre_cable,
  transceiver,
  site_link,
  storage,
  rack,
  spares
};

// "servers", "network", "storage", "racks" or "spares".
std::string category_name(PartKind kind);
bool is_network(PartKind kind);

struct BillItem {
  std::string item;  // the name that a quote goes by
  std::string description;
  PartKind kind = PartKind::server;
  double quantity = 0;
  Price price;      // of one
  Watts power;      // of one, rated
  double kept = 0;  // of the quantity, those that are owned already

  double usd() const { return (quantity - kept) * price.usd; }
};

struct Racks {
  std::int64_t count = 0;
  int nodes_per_rack = 0;
  Watts power;  // of a full one
  bool liquid = false;
};

// The cables of one tier, by the length that the racks' layout gives them.
struct Cabling {
  CableRun run;
  double metres = 0;
  bool optical = false;
};

struct Bill {
  Inventory inventory;
  Racks racks;
  std::vector<Cabling> cabling;
  std::vector<BillItem> items;  // each item once
  std::vector<std::string> warnings;
  double lease_usd_per_month = 0;    // of the link between sites
  std::optional<double> quoted_usd;  // a vendor's total, to which the items add up but for rounding

  double capital_usd() const;
  double kept_usd() const;  // what is owned already would cost
  double network_usd() const;
  double usd(PartKind kind) const;
  double quantity(PartKind kind) const;
  Watts power() const;  // rated, before the facility's overhead
};

// `limit` is the power that a rack may draw, or 0 for the usual.
Racks fill_racks(const Cluster& cluster, Watts node_power, Watts limit);

std::vector<Cabling> lay_cables(const Cluster& cluster, const Inventory& inventory, const Racks& racks);

// Above this, air no longer cools a rack.
constexpr Watts air_cooling_limit{45e3};

}  // namespace rackcast
