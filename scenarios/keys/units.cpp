#include "scenarios/keys/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// A scale is a fraction, so that "5 us" is the double nearest to 5e-6.
struct Scale {
  std::string_view symbol;
  double times = 1;
  double over = 1;
};

constexpr double kibi = 1024;
constexpr double day_seconds = 86400;

// The tables that are also written from go from the largest scale down.
constexpr auto written_times = std::to_array<Scale>(
    {{"days", day_seconds}, {"h", 3600}, {"min", 60}, {"s"}, {"ms", 1, 1e3}, {"us", 1, 1e6}, {"ns", 1, 1e9}});
constexpr auto spelt_times = std::to_array<Scale>({{"\u00b5s", 1, 1e6},
                                                   {"\u03bcs", 1, 1e6},
                                                   {"nanosecond", 1, 1e9},
                                                   {"microsecond", 1, 1e6},
                                                   {"millisecond", 1, 1e3},
                                                   {"sec"},
                                                   {"second"},
                                                   {"minute", 60},
                                                   {"min", 60},
                                                   {"hr", 3600},
                                                   {"hour", 3600},
                                                   {"d", day_seconds},
                                                   {"day", day_seconds},
                                                   {"week", 7 * day_seconds},
                                                   {"month", 365 * day_seconds, 12},
                                                   {"yr", 365 * day_seconds},
                                                   {"year", 365 * day_seconds}});
constexpr auto binary_sizes =
    std::to_array<Scale>({{"PiB", 0x1p50}, {"TiB", 0x1p40}, {"GiB", 0x1p30}, {"MiB", 0x1p20}, {"KiB", kibi}, {"B"}});
constexpr auto decimal_sizes =
    std::to_array<Scale>({{"PB", 1e15}, {"TB", 1e12}, {"GB", 1e9}, {"MB", 1e6}, {"kB", 1e3}, {"B"}});
constexpr auto byte_rates =
    std::to_array<Scale>({{"TB/s", 1e12}, {"GB/s", 1e9}, {"MB/s", 1e6}, {"kB/s", 1e3}, {"B/s"}});
constexpr auto flop_counts = std::to_array<Scale>(
    {{"EFLOP", 1e18}, {"PFLOP", 1e15}, {"TFLOP", 1e12}, {"GFLOP", 1e9}, {"MFLOP", 1e6}, {"kFLOP", 1e3}, {"FLOP"}});
constexpr auto flop_rates = std::to_array<Scale>({{"TFLOP/s", 1e12}, {"GFLOP/s", 1e9}, {"FLOP/s"}});
constexpr auto powers = std::to_array<Scale>({{"GW", 1e9}, {"MW", 1e6}, {"kW", 1e3}, {"W"}});
constexpr auto multipliers = std::to_array<Scale>({{""},
                                                   {"%", 1, 100},
                                                   {"k", 1e3},
                                                   {"m", 1e6},
                                                   {"b", 1e9},
                                                   {"bn", 1e9},
                                                   {"g", 1e9},
                                                   {"t", 1e12},
                                                   {"ki", kibi},
                                                   {"mi", 0x1p20},
                                                   {"thousand", 1e3},
                                                   {"million", 1e6},
                                                   {"billion", 1e9},
                                                   {"trillion", 1e12}});

// Drops spaces, the no-break ones that documents put before a unit included.
std::string_view without_margins(std::string_view text) {
  for (std::size_t size_before = 0; size_before != text.size();) {
    size_before = text.size();
    for (const std::string_view space : {" ", "\t", "\u00a0", "\u202f"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

bool drop_ending(std::string_view& text, std::string_view ending) {
  if (!scan::lower(text).ends_with(ending)) return false;
  text = without_margins(text.substr(0, text.size() - ending.size()));
  return true;
}

std::string_view unit_example(Unit unit) {
  constexpr auto examples = std::to_array<std::string_view>(
      {R"(1536, "1,536" or "2T")", R"(2 or "2:1")", R"("5 us", "10 min" or "30 days")", R"("80 GiB" or "1.5 TB")",
       R"("400 Gb/s" (bits) or "50 GB/s" (bytes))", R"("8 GFLOP")", R"("989 TFLOP/s")", R"("700 W" or "1.2 MW")"});
  return examples.at(static_cast<std::size_t>(unit));
}

[[noreturn]] void refuse_quantity(std::string problem, Unit unit) {
  refuse("", "", std::move(problem), fmt::format("write it like {}", unit_example(unit)));
}

// Takes the leading number off `text`.
double take_number(std::string_view& text, Unit unit) {
  std::string digits;
  std::size_t at = text.starts_with('+') ? 1 : 0;
  if (text.starts_with('-')) digits += text[at++];
  const std::size_t first = at;
  const auto digits_from = [&](std::size_t from) {
    return std::min(text.find_first_not_of("0123456789", from), text.size()) - from;
  };
  at += digits_from(first);
  digits += text.substr(first, at - first);
  const bool may_group = at > first && at - first <= 3 && text[first] != '0';
  while (at + 1 < text.size() && (text[at] == ',' || text[at] == '_' || text[at] == ' ') &&
         scan::is_digit(text[at + 1])) {
    if (!may_group || digits_from(at + 1) != 3) {
      refuse("", "", "its separator is not between groups of three digits", "write decimals with a point, as in 2.5");
    }
    digits += text.substr(at + 1, 3);
    at += 4;
  }
  const std::size_t whole = digits.size();
  digits += text.substr(at);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || !std::isfinite(value)) refuse_quantity("it is not a number", unit);
  text = without_margins(text.substr(at + static_cast<std::size_t>(end - digits.data()) - whole));
  return value;
}

std::optional<Scale> scale_named(std::span<const Scale> scales, std::string_view symbol) {
  const std::string folded = scan::lower(symbol);
  for (const Scale& scale : scales) {
    if (scan::lower(scale.symbol) == folded) return scale;
  }
  return std::nullopt;
}

std::optional<Scale> time_scale(std::string_view symbol) {
  if (const auto scale = scale_named(written_times, symbol)) return scale;
  if (const auto scale = scale_named(spelt_times, symbol)) return scale;
  return drop_ending(symbol, "s") ? scale_named(spelt_times, symbol) : std::nullopt;
}

std::optional<Scale> prefix_scale(std::string_view prefix) {
  const std::string symbol = fmt::format("{}B", prefix);
  const auto scale = scale_named(decimal_sizes, symbol);
  return scale ? scale : scale_named(binary_sizes, symbol);
}

std::optional<Scale> size_scale(std::string_view symbol) {
  if (drop_ending(symbol, "bytes") || drop_ending(symbol, "byte")) return prefix_scale(symbol);
  if (symbol.size() == 2 && symbol[1] == 'b' && std::isupper(static_cast<unsigned char>(symbol[0])) != 0) {
    refuse_quantity("a small b means bits, and a size is in bytes", Unit::bytes);
  }
  if (drop_ending(symbol, "b")) return prefix_scale(symbol);
  if (prefix_scale(symbol)) {
    refuse("", "", "it could be in powers of 1,000 or of 1,024",
           fmt::format("write {0}B or {0}iB", static_cast<char>(std::toupper(static_cast<unsigned char>(symbol[0])))));
  }
  return std::nullopt;
}

[[noreturn]] void refuse_unclear_rate(double number) {
  refuse("", "", "a rate must say whether it is in bits or bytes",
         fmt::format(R"(write "{0} Gb/s" for gigabits or "{0} GB/s" for gigabytes a second)",
                     number >= 1e6 ? number / 1e9 : number));
}

std::optional<Scale> rate_scale(std::string_view symbol, double number) {
  const double directions = drop_ending(symbol, "bidirectional") || drop_ending(symbol, "bi-directional") ? 2 : 1;
  if (prefix_scale(symbol) || symbol.ends_with("BPS")) refuse_unclear_rate(number);
  const bool network_style = symbol.ends_with("bps") || scan::lower(symbol).ends_with("be");  // 400gbps, 100GbE
  if (!drop_ending(symbol, "/s") && !drop_ending(symbol, "/sec") && !drop_ending(symbol, "ps") &&
      !(network_style && drop_ending(symbol, "e"))) {
    return std::nullopt;
  }
  bool bits = drop_ending(symbol, "bits") || drop_ending(symbol, "bit");
  if (!bits && !drop_ending(symbol, "bytes") && !drop_ending(symbol, "byte")) {
    bits = network_style || symbol.ends_with('b');
    // Someone who types no capitals at all may mean either.
    if (bits && !network_style && symbol.size() > 1 && symbol[0] != 'k' && scan::lower(symbol) == symbol) {
      refuse_unclear_rate(number);
    }
    if (!drop_ending(symbol, "b")) return std::nullopt;
  }
  std::optional<Scale> scale = prefix_scale(symbol);
  if (scale) scale->over = directions * (bits ? 8 : 1);
  return scale;
}

std::optional<Scale> unit_scale(std::string_view symbol, double number, Unit unit) {
  if (unit == Unit::data_rate) return rate_scale(symbol, number);
  if (symbol.empty()) {
    if (unit == Unit::flop_rate && number != 0) refuse_quantity("a rate needs its unit", unit);
    return Scale{};
  }
  switch (unit) {
    case Unit::seconds:
      return time_scale(symbol);
    case Unit::bytes:
      return size_scale(symbol);
    case Unit::flop_rate:
      drop_ending(symbol, "/s");
      [[fallthrough]];
    case Unit::flops:
      drop_ending(symbol, "s");
      return scale_named(flop_counts, symbol);
    case Unit::watts:
      if (symbol == "mW") return std::nullopt;
      return drop_ending(symbol, "watts") && symbol.empty() ? Scale{} : scale_named(powers, symbol);
    case Unit::ratio: {
      if (!symbol.starts_with(':')) return std::nullopt;
      symbol = without_margins(symbol.substr(1));
      const double divisor = take_number(symbol, unit);
      return symbol.empty() && divisor > 0 ? std::optional(Scale{"", 1, divisor}) : std::nullopt;
    }
    default:
      drop_ending(symbol, "tokens");
      return scale_named(multipliers, symbol);
  }
}

std::span<const Scale> written_scales(Unit unit) {
  switch (unit) {
    case Unit::seconds:
      return written_times;
    case Unit::bytes:
      return binary_sizes;
    case Unit::data_rate:
      return byte_rates;
    case Unit::flops:
      return flop_counts;
    case Unit::flop_rate:
      return flop_rates;
    case Unit::watts:
      return powers;
    default:
      return {};
  }
}

// The text, where few digits in one of the scales give the value exactly.
std::optional<std::string> short_quantity(double value, std::span<const Scale> scales) {
  for (const Scale& scale : scales) {
    const double number = value * scale.over / scale.times;
    const double rounded = std::round(number * 1000) / 1000;
    if (rounded >= 1 && rounded < 1e5 && rounded * scale.times / scale.over == value) {
      return fmt::format("{} {}", rounded, scale.symbol);
    }
  }
  return std::nullopt;
}

}  // namespace

double parse_quantity(std::string_view text, Unit unit) {
  text = without_margins(text);
  if (unit == Unit::plain && text.starts_with('$')) text.remove_prefix(1);
  const double number = take_number(text, unit);
  const std::optional<Scale> scale = unit_scale(text, number, unit);
  if (!scale) refuse_quantity("its unit is not one for this key", unit);
  return number * scale->times / scale->over;
}

std::string exact_quantity(double value, Unit unit) {
  const std::span<const Scale> scales = written_scales(unit);
  if (scales.empty()) return fmt::format("{}", value);
  // Network ports are known by their rate in bits.
  constexpr auto port_gigabits = std::to_array<double>({1, 10, 25, 40, 50, 100, 200, 400, 800});
  if (unit == Unit::data_rate && std::ranges::count(port_gigabits, value * 8 / 1e9) > 0) {
    return fmt::format("{} Gb/s", value * 8 / 1e9);
  }
  if (unit == Unit::bytes) {
    if (const auto text = short_quantity(value, scales.first(scales.size() - 1))) return *text;
    if (const auto text = short_quantity(value, decimal_sizes)) return *text;
  } else if (const auto text = short_quantity(value, scales)) {
    return *text;
  }
  return fmt::format("{} {}", value, unit == Unit::seconds ? "s" : scales.back().symbol);
}

std::string rounded_quantity(double value, Unit unit) {
  const auto digits = [](double number) {
    return std::abs(number) >= 100 && std::abs(number) < 1e15 ? fmt::format("{:.0f}", number)
                                                              : fmt::format("{:.3g}", number);
  };
  const std::span<const Scale> scales = written_scales(unit);
  if (scales.empty()) return digits(value);
  if (value == 0) return exact_quantity(0, unit);
  // 90 s reads better than 1.5 min, and what rounds up to 1 ms is not "1000 us".
  constexpr double rounds_up = 0.9995;
  const auto suits = [&](const Scale& scale) {
    return std::abs(value) * scale.over >= rounds_up * scale.times * (unit == Unit::seconds && scale.times > 1 ? 2 : 1);
  };
  const auto found = std::ranges::find_if(scales, suits);
  const Scale& scale = found == scales.end() ? scales.back() : *found;
  return fmt::format("{} {}", digits(value * scale.over / scale.times), scale.symbol);
}

}  // namespace rackcast
