#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/cost/cost_settings.hpp"
#include "topologies/hardware/cluster.hpp"

// An item's name says all that its price depends on:
//
//   server-8x-h100-sxm   spare-parts-8x-h100-sxm   nic-roce-400g   switch-infiniband-64x400g
//   transceiver-roce-400g   copper-cable-roce-400g   fibre-cable   storage-nas-tb   rack-air   rack-liquid

namespace rackcast {

// The link between two sites, whose price is the scenario's own.
inline constexpr std::string_view site_link_item = "site-link";

struct ListedPart {
  Price price;
  Watts power;  // a server's leaves out its GPUs and NICs
};

Price estimated_price(double usd, std::string source);

// In lower case, with a hyphen for each run of anything but letters, digits and full stops.
std::string item_name(std::string_view words);

// A size or rate that the catalog lacks is scaled from the nearest, as an estimate. Empty for an unknown item.
std::optional<ListedPart> listed_part(std::string_view item);

// The node's server and its spare parts; estimated from the datasheet where the catalog lacks the GPU.
ListedPart listed_server(const Node& node);
ListedPart spare_parts_for(const ListedPart& server);
bool has_listed_server(const Gpu& gpu);

// Whether a quote may name `item`. Servers of `own_gpus` count even where the catalog lacks them.
bool is_known_item(std::string_view item, const std::vector<std::string>& own_gpus);
std::string unknown_item_remedy(std::string_view item);

// Of one GPU for an hour. Throws InputError where a named provider has no such offer.
Price rental_price(const Node& node, const RentalTerms& terms);

// In the order of RentalTerm.
const std::vector<std::string_view>& rental_term_names();

}  // namespace rackcast
