#include "scenarios/import/currency.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

struct CurrencySign {
  std::string_view sign, code;
};

constexpr auto currency_codes = std::to_array<std::string_view>(
    {"USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "KRW", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD",
     "SEK", "NOK", "DKK", "PLN", "CZK", "HUF", "ILS", "AED", "SAR", "BRL", "MXN", "ZAR", "MYR", "THB"});

// In lower case, each before any that it ends in.
constexpr auto currency_signs = std::to_array<CurrencySign>({{"us$", "USD"},
                                                             {"ca$", "CAD"},
                                                             {"au$", "AUD"},
                                                             {"nz$", "NZD"},
                                                             {"hk$", "HKD"},
                                                             {"nt$", "TWD"},
                                                             {"c$", "CAD"},
                                                             {"a$", "AUD"},
                                                             {"s$", "SGD"},
                                                             {"r$", "BRL"},
                                                             {"$", "USD"},
                                                             {"€", "EUR"},
                                                             {"£", "GBP"},
                                                             {"cn¥", "CNY"},
                                                             {"¥", "JPY"},
                                                             {"₹", "INR"},
                                                             {"₩", "KRW"},
                                                             {"₪", "ILS"}});

constexpr auto currency_words = std::to_array<CurrencySign>({{"dollar", "USD"},
                                                             {"us dollar", "USD"},
                                                             {"euro", "EUR"},
                                                             {"pound", "GBP"},
                                                             {"sterling", "GBP"},
                                                             {"franc", "CHF"},
                                                             {"yen", "JPY"},
                                                             {"yuan", "CNY"},
                                                             {"rmb", "CNY"},
                                                             {"rupee", "INR"}});

constexpr std::size_t longest_currency_name = 10;

}  // namespace

std::span<const std::string_view> known_currencies() { return currency_codes; }

std::string currency_named(std::string_view text) {
  const std::string name = scan::lower(scan::trim(text));
  for (const std::string_view code : currency_codes) {
    if (scan::lower(code) == name) return std::string(code);
  }
  for (const CurrencySign& each : currency_signs) {
    if (each.sign == name) return std::string(each.code);
  }
  for (const CurrencySign& each : currency_words) {
    if (each.sign == name || std::string(each.sign) + 's' == name) return std::string(each.code);
  }
  return {};
}

std::string currency_code(std::string_view text) {
  std::string code = currency_named(text);
  if (!code.empty() || text.size() != 3 || !std::ranges::all_of(text, scan::is_letter)) return code;
  for (const char letter : scan::lower(text)) code += static_cast<char>(letter - 'a' + 'A');
  return code;
}

std::string exchange_rate_remedy(const std::string& code) {
  return "state the dollars for one " + code + " as cost.exchange_rates." + code;
}

std::string take_currency(std::string& text) {
  std::string_view rest = scan::trim(text);
  if (rest.ends_with(')') || rest.ends_with(']')) rest.remove_suffix(1);
  const auto parts_at = [&](std::size_t place) {
    return place == 0 || place == rest.size() || !scan::is_letter(rest[place - 1]) || !scan::is_letter(rest[place]);
  };
  for (std::size_t size = std::min(rest.size(), longest_currency_name); size > 0; --size) {
    for (const bool leading : {true, false}) {
      const std::size_t cut = leading ? size : rest.size() - size;
      std::string code = parts_at(cut) ? currency_named(leading ? rest.substr(0, cut) : rest.substr(cut)) : "";
      if (code.empty()) continue;
      text = std::string(scan::trim(leading ? rest.substr(cut) : rest.substr(0, cut)));
      return code;
    }
  }
  return {};
}

std::string currency_mentioned(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace_if(spaced, [](char c) { return scan::contains(",;.:()[]|\"/_", {&c, 1}); }, ' ');
  std::set<std::string> found;
  bool after_in = false;
  for (const std::string_view word : scan::words(spaced)) {
    std::string rest(word);
    const std::string code = take_currency(rest);
    // A firm may be called Euro Systems.
    const bool plain_word = std::ranges::all_of(word, scan::is_letter) && word != code;
    if (!code.empty() && (!plain_word || after_in)) found.insert(code);
    after_in = scan::lower(word) == "in";
  }
  return found.size() == 1 ? *found.begin() : "";
}

}  // namespace rackcast
