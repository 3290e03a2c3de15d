#include "scenarios/catalog/price_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/keys/names.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// Of a server's price and own power, what stays whatever the number of GPUs: it puts four H100 at 150,000.
constexpr double server_fixed_share = 0.18;
constexpr double spare_parts_share = 0.01;
// Price and power grow more slowly than the rate: the listed NICs follow 0.6, and the transceivers 1.3.
constexpr double price_rate_exponent = 0.8;
constexpr std::string_view reference_gpu = "h100-sxm";
constexpr FlopRate reference_matrix_rate = teraflops(989);
constexpr DataRate reference_memory_rate = gigabytes_per_second(3350);

struct PriceEntry {
  std::string_view name;
  ListedPart part;
  double count = 0;  // a server's GPUs, or a switch's ports
  double gbps = 0;
};

const std::vector<PriceEntry>& price_entries() {
  static const std::vector<PriceEntry> entries = [] {
    std::vector<PriceEntry> all;
    for (const CatalogEntry& entry : catalog_section("prices")) {
      const Json& keys = *entry.keys;
      const bool estimate = std::find(entry.estimates.begin(), entry.estimates.end(), "usd") != entry.estimates.end();
      const Price price{keys.at("usd").get<double>(), estimate ? PriceBasis::estimate : PriceBasis::published,
                        keys.value("date", ""), entry.source};
      all.push_back(
          {entry.name, {price, {keys.value("watts", 0.0)}}, keys.value("count", 0.0), keys.value("gbps", 0.0)});
    }
    return all;
  }();
  return entries;
}

const PriceEntry* find_price_entry(std::string_view name) {
  for (const PriceEntry& entry : price_entries()) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

ListedPart scaled_part(const PriceEntry& entry, double factor) {
  return {estimated_price(std::round(entry.part.price.usd * factor), fmt::format("Scaled from {}", entry.name)),
          entry.part.power * factor};
}

ListedPart server_of_size(const PriceEntry& entry, double gpus) {
  if (gpus == entry.count) return entry.part;
  const double size = gpus / entry.count;
  return scaled_part(entry, size > 1 ? size : server_fixed_share + (1 - server_fixed_share) * size);
}

// A family's entries go on with a figure: "nic-400g" is of "nic-", and "nic-spectrum-x-400g" is not.
bool is_of_family(const PriceEntry& entry, std::string_view family) {
  return entry.name.size() > family.size() && entry.name.starts_with(family) &&
         std::isdigit(static_cast<unsigned char>(entry.name[family.size()])) != 0;
}

// A technology's own parts where the list has any, and otherwise the common ones.
std::string family_of(std::string_view kind, std::string_view technology) {
  std::string own = fmt::format("{}{}-", kind, technology);
  if (std::ranges::any_of(price_entries(), [&](const PriceEntry& entry) { return is_of_family(entry, own); }))
    return own;
  return std::string(kind == "switch-" ? "switch-ethernet-" : kind);
}

// Of the entries named `family`, the one nearest in rate and then in ports, scaled to the rate and to `ports`.
ListedPart part_at_rate(std::string_view family, double gbps, double ports = 0) {
  const PriceEntry* nearest = nullptr;
  const auto distance = [&](const PriceEntry& entry) {
    return std::pair(std::abs(std::log(gbps / entry.gbps)), std::abs(ports - entry.count));
  };
  for (const PriceEntry& entry : price_entries()) {
    if (is_of_family(entry, family) && (nearest == nullptr || distance(entry) < distance(*nearest))) {
      nearest = &entry;
    }
  }
  ensure(nearest != nullptr, "the price list lacks a family of network parts");
  if (gbps == nearest->gbps && ports == nearest->count) return nearest->part;
  return scaled_part(*nearest,
                     std::pow(gbps / nearest->gbps, price_rate_exponent) * (ports > 0 ? ports / nearest->count : 1));
}

// Reads an item's name from the left.
struct ItemCursor {
  std::string_view rest;

  bool take(std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }
  bool take_number(double& number, std::string_view suffix) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    if (error != std::errc{} || !std::isnormal(number) || number < 0 || number > 1e12) return false;
    rest.remove_prefix(end - rest.data());
    return take(suffix);
  }
  // Empty where no technology's name comes next.
  std::string_view take_technology() {
    for (const CatalogEntry& technology : catalog_section("technologies")) {
      if (take(technology.name + "-")) return technology.name;
    }
    return {};
  }
};

struct ServerName {
  bool spare_parts = false;
  double gpus = 0;
  std::string_view gpu;
};

std::optional<ServerName> parse_server_name(std::string_view item) {
  ItemCursor cursor{item};
  ServerName name;
  name.spare_parts = cursor.take("spare-parts-");
  if (!(name.spare_parts || cursor.take("server-")) || !cursor.take_number(name.gpus, "x-")) return std::nullopt;
  name.gpu = cursor.rest;
  return name;
}

const PriceEntry* find_server_entry(std::string_view gpu) { return find_price_entry(fmt::format("server-{}", gpu)); }

}  // namespace

Price estimated_price(double usd, std::string source) { return {usd, PriceBasis::estimate, {}, std::move(source)}; }

std::string item_name(std::string_view words) {
  std::string name;
  for (const char letter : words) {
    const auto code = static_cast<unsigned char>(letter);
    if (std::isalnum(code) != 0 || letter == '.') {
      name += static_cast<char>(std::tolower(code));
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name;
}

std::optional<ListedPart> listed_part(std::string_view item) {
  if (const auto name = parse_server_name(item)) {
    const PriceEntry* entry = find_server_entry(name->gpu);
    if (entry == nullptr) return std::nullopt;
    const ListedPart server = server_of_size(*entry, name->gpus);
    return name->spare_parts ? spare_parts_for(server) : server;
  }
  for (const std::string_view family : {"nic-", "transceiver-", "copper-cable-", "switch-"}) {
    ItemCursor cursor{item};
    if (!cursor.take(family)) continue;
    const bool is_switch = family == "switch-";
    const std::string_view technology = cursor.take_technology();
    double ports = 0, gbps = 0;
    if (technology.empty() || (is_switch && !cursor.take_number(ports, "x")) || !cursor.take_number(gbps, "g") ||
        !cursor.rest.empty()) {
      return std::nullopt;
    }
    return part_at_rate(family_of(family, technology), gbps, ports);
  }
  const PriceEntry* entry = find_price_entry(item);
  if (entry == nullptr || entry->count > 0) return std::nullopt;
  return entry->part;
}

bool has_listed_server(const Gpu& gpu) { return find_server_entry(item_name(gpu.name)) != nullptr; }

ListedPart listed_server(const Node& node) {
  if (const PriceEntry* entry = find_server_entry(item_name(node.gpu.name))) return server_of_size(*entry, node.gpus);
  const PriceEntry* reference = find_server_entry(reference_gpu);
  ensure(reference != nullptr, "the price list lacks its reference server");
  ListedPart server = server_of_size(*reference, node.gpus);
  // Twice the matrix and memory rates have cost about one and a half times as much, from A100 to B200.
  const double strength = std::max({node.gpu.bf16, node.gpu.fp16, node.gpu.fp32}) / reference_matrix_rate *
                          (node.gpu.memory_rate / reference_memory_rate);
  server.price = estimated_price(std::round(server.price.usd * std::pow(strength, 0.3)),
                                 "Scaled from the H100 by matrix and memory rates");
  return server;
}

ListedPart spare_parts_for(const ListedPart& server) {
  return {estimated_price(std::round(server.price.usd * spare_parts_share), "1% of the server's listed price"), {}};
}

bool is_known_item(std::string_view item, const std::vector<std::string>& own_gpus) {
  const auto server = parse_server_name(item);
  const auto is_own = [&](const std::string& gpu) { return server && server->gpu == item_name(gpu); };
  return item == site_link_item || listed_part(item) || std::ranges::any_of(own_gpus, is_own);
}

std::string unknown_item_remedy(std::string_view item) {
  std::vector<std::string> usual{"fibre-cable"};
  for (const PriceEntry& entry : price_entries()) {
    ItemCursor cursor{entry.name};
    if (cursor.take("server-")) {
      usual.push_back(fmt::format("server-{}x-{}", entry.count, cursor.rest));
      usual.push_back(fmt::format("spare-parts-{}x-{}", entry.count, cursor.rest));
    } else if (cursor.take("switch-")) {
      std::string_view technology = cursor.take_technology();
      if (technology.empty()) technology = "roce";
      usual.push_back(fmt::format("switch-{}-{}x{}g", technology, entry.count, entry.gbps));
      for (const char* family : {"nic", "transceiver", "copper-cable"}) {
        usual.push_back(fmt::format("{}-{}-{}g", family, technology, entry.gbps));
      }
    } else if (cursor.take("storage-") || cursor.take("rack-")) {
      usual.emplace_back(entry.name);
    }
  }
  const std::string_view nearest = nearest_name(item, {usual.begin(), usual.end()});
  const std::string general = "use the names that `rackcast parts --csv` writes";
  return nearest.empty() ? general : fmt::format("write \"{}\" if that is meant, or {}", nearest, general);
}

}  // namespace rackcast
