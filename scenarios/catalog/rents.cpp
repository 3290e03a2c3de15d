#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/catalog/price_list.hpp"
#include "scenarios/keys/names.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

struct RentalOffer {
  std::string_view provider;
  std::string gpu, term;
  Price price;
};

const std::vector<RentalOffer>& rental_offers() {
  static const std::vector<RentalOffer> offers = [] {
    std::vector<RentalOffer> all;
    for (const CatalogEntry& entry : catalog_section("providers")) {
      for (const Json& offer : entry.keys->at("offers")) {
        all.push_back({entry.name,
                       offer.value("gpu", ""),
                       offer.value("term", ""),
                       {offer.value("usd_per_gpu_hour", 0.0), PriceBasis::published, offer.value("date", ""),
                        fmt::format("{}: {}", entry.name, entry.source)}});
      }
    }
    return all;
  }();
  return offers;
}

const RentalOffer* find_offer(std::string_view provider, std::string_view gpu, std::string_view term) {
  const RentalOffer* best = nullptr;
  for (const RentalOffer& offer : rental_offers()) {
    if (offer.gpu != gpu || offer.term != term) continue;
    if (offer.provider == (provider.empty() ? "market" : provider)) return &offer;
    if (provider.empty() && (best == nullptr || offer.price.usd < best->price.usd)) best = &offer;
  }
  return best;
}

[[noreturn]] void refuse_provider(const std::string& provider, const std::string& gpu, std::string_view term) {
  std::vector<std::string> others;
  for (const RentalOffer& offer : rental_offers()) {
    if (offer.gpu == gpu && offer.term == term) others.emplace_back(offer.provider);
  }
  refuse("cost.provider", provider, fmt::format("the catalog has no {} price of this provider for {}", term, gpu),
         others.empty() ? "state cost.usd_per_gpu_hour"
                        : fmt::format("state cost.usd_per_gpu_hour, or choose {}", join_words(others, "or")));
}

}  // namespace

const std::vector<std::string_view>& rental_term_names() {
  static const std::vector<std::string_view> names{"on-demand", "reserved-1y", "reserved-3y", "spot"};
  return names;
}

Price rental_price(const Node& node, const RentalTerms& terms) {
  if (terms.usd_per_gpu_hour) return {*terms.usd_per_gpu_hour, PriceBasis::quote, {}, "cost.usd_per_gpu_hour"};
  const auto term_index = static_cast<std::size_t>(terms.term);
  const std::string gpu = item_name(node.gpu.name);
  const std::string_view term = rental_term_names().at(term_index);
  const RentalOffer* offer = find_offer(terms.provider, gpu, term);
  if (!terms.provider.empty() && offer == nullptr) refuse_provider(terms.provider, gpu, term);

  // Google Cloud's discounts on the H100, by term.
  constexpr std::array<double, 4> share_of_on_demand{1, 0.69, 0.44, 0.6};
  const RentalOffer* on_demand = find_offer(terms.provider, gpu, "on-demand");
  // One provider's reservation may cost more than another's hour on demand; nobody would take it.
  if (offer != nullptr &&
      (on_demand == nullptr || !terms.provider.empty() || offer->price.usd <= on_demand->price.usd)) {
    return offer->price;
  }
  if (on_demand != nullptr) {
    return estimated_price(on_demand->price.usd * share_of_on_demand.at(term_index),
                           "The usual discount on the price on demand");
  }
  const std::optional<ListedPart> h100_server = listed_part("server-8x-h100-sxm");
  const RentalOffer* h100_offer = find_offer({}, "h100-sxm", "on-demand");
  ensure(h100_server && h100_offer != nullptr, "the price list lacks the H100");
  const double dearness = listed_server(node).price.usd / node.gpus / (h100_server->price.usd / 8);
  return estimated_price(h100_offer->price.usd * dearness * share_of_on_demand.at(term_index),
                         "Scaled from the H100's rent by the server's price");
}

}  // namespace rackcast
