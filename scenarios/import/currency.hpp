#pragma once

#include <span>
#include <string>
#include <string_view>

// How people write a currency. Each is given by its three-letter code, in capitals.

namespace rackcast {

std::span<const std::string_view> known_currencies();

// The currency that the whole of `text` names: "eur", "€", "Euros", "US$". Empty where it names none that is known.
std::string currency_named(std::string_view text);

// The same, or else any three letters as a code.
std::string currency_code(std::string_view text);

// For a currency that has no rate.
std::string exchange_rate_remedy(const std::string& code);

// Removes a currency from either end of a price or a heading, such as "240.000 €" or "Price (EUR)", and returns it.
std::string take_currency(std::string& text);

// The one currency that a title or a remark speaks of: "All prices in EUR". Empty where it has none, or several.
std::string currency_mentioned(std::string_view text);

}  // namespace rackcast
