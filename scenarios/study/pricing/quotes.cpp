#include "scenarios/study/pricing/quotes.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "models/cost/lifetime.hpp"
#include "scenarios/verdict/wording.hpp"
#include "sim/arithmetic.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// Listings of one server differ by a factor of 1.6, and third parties sell optics at 45% of the list price.
constexpr double doubtful_price_factor = 3;
constexpr double dearest_listing_factor = 1.7;

bool is_doubtful_ratio(double ratio) { return ratio > doubtful_price_factor || ratio < 1 / doubtful_price_factor; }

std::string price_ratio_words(double ratio) {
  return ratio > 1 ? fmt::format("{:.1f} times", ratio) : fmt::format("{:.2g}% of", 100 * ratio);
}

}  // namespace

int nodes_sold(Bill& bill, const Cluster& cluster, const CostSettings& cost) {
  const int in_rack = cluster.node.local_gpus() / cluster.node.gpus;
  const int whole = static_cast<int>(divide_up(cluster.nodes, in_rack)) * in_rack;
  if (whole == cluster.nodes) return whole;
  if (cost.whole_racks.value_or(cost.charge_idle_gpus && 2 * cluster.nodes > in_rack)) {
    bill.warnings.push_back(
        fmt::format("These nodes are sold in whole racks of {}, so {} are paid for and {} used: use them all, or set "
                    "cost.whole_racks to false.",
                    in_rack, whole, cluster.nodes));
    return whole;
  }
  if (!cost.whole_racks && cost.charge_idle_gpus) {
    bill.warnings.push_back(
        fmt::format("The price is of {} of a rack's {} nodes: set cost.whole_racks to true to pay for the whole rack.",
                    cluster.nodes, in_rack));
  }
  return cluster.nodes;
}

std::optional<std::string> doubt_of_price(const BillItem& quoted, double listed_usd) {
  // Something may well be thrown in for nothing.
  if (quoted.price.usd == 0 || listed_usd == 0) return std::nullopt;
  const double ratio = quoted.price.usd / listed_usd;
  const bool like_a_total = ratio > dearest_listing_factor && std::abs(std::log(ratio / quoted.quantity)) < 0.3;
  if (!like_a_total && !is_doubtful_ratio(ratio)) return std::nullopt;
  return fmt::format("cost.prices has {} at {} each, which is {} the catalog's price of {}: {}.", quoted.item,
                     dollar_words(quoted.price.usd), price_ratio_words(ratio), dollar_words(listed_usd),
                     ratio > 1 ? "check that it is a unit price in dollars, and not a line's total"
                               : "check its digits, and that it is the price of the whole item");
}

void spread_quote(std::span<Bill* const> bills, const CostSettings& cost) {
  const std::optional<double> total = cost.total_usd();
  if (!total || bills.empty()) return;
  const std::string key = cost.quote ? "cost.quote" : "cost.quote_usd";
  double stated = 0, listed = 0;
  std::set<std::string> bought;
  for (const Bill* bill : bills) {
    for (const BillItem& item : bill->items) {
      (item.price.basis == PriceBasis::quote ? stated : listed) += item.usd();
      if (item.usd() > 0) bought.insert(item.item);
    }
  }
  if (bought.empty()) refuse(key, dollar_words(*total), "nothing on the bill is bought", "leave the quote out");
  std::vector<std::string>& warnings = bills.front()->warnings;
  const double ratio = *total / (stated + listed);
  if (is_doubtful_ratio(ratio)) {
    warnings.push_back(fmt::format("{} is {} the {} that the parts come to: check that it is for this whole cluster.",
                                   key, price_ratio_words(ratio), dollar_words(stated + listed)));
  }
  const bool stated_stand = listed > 0 && stated < *total;
  if (!stated_stand && std::abs(ratio - 1) > 1e-6) {
    warnings.push_back(fmt::format("The unit prices in cost.prices come to {}, so all are scaled to the {} of {}.",
                                   dollar_words(stated), dollar_words(*total), key));
  }
  const double scale = stated_stand ? (*total - stated) / listed : ratio;
  for (Bill* bill : bills) {
    for (BillItem& item : bill->items) {
      if (!bought.contains(item.item) || (stated_stand && item.price.basis == PriceBasis::quote)) continue;
      item.price = {item.price.usd * scale, PriceBasis::quote, {}, key + ", divided as the catalog's prices are"};
    }
  }
}

void add_lifetime_json(Json& json, const CostResult& cost) {
  json["lifetime_usd"] = lifetime_usd(cost.basis, cost.settings);
  Json& years = json["by_year"] = Json::array();
  for (const YearOfCost& year : cost_by_year(cost.basis, cost.settings)) {
    Json& line = years.emplace_back();
    line["year"] = years.size();
    line["purchase_usd"] = year.purchase_usd;
    line["interest_usd"] = year.interest_usd;
    line["running_usd"] = year.running_usd;
    line["resale_usd"] = year.resale_usd;
    line["total_usd"] = year.total_usd();
  }
}

}  // namespace rackcast
