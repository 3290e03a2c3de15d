#include "tools/report/numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>

namespace rackcast {
namespace {

constexpr const char* not_finite_text = "n/a";

std::string with_thousands(double whole) {
  std::string digits = fmt::format("{:.0f}", std::abs(whole));
  for (auto at = static_cast<int>(digits.size()) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return whole <= -0.5 ? "-" + digits : digits;
}

std::string without_trailing_zeros(std::string number) {
  if (number.find('.') == std::string::npos || number.find('e') != std::string::npos) return number;
  number.erase(number.find_last_not_of('0') + 1);
  if (number.back() == '.') number.pop_back();
  return number;
}

struct UnitStep {
  double size;
  const char* suffix;
  double from = 0.9995;  // in its own units: the first value that would not round to less than 1
};

// `steps` ascend. With `trim`, a round value is written "400" or "1.6" rather than "1.60".
std::string in_best_unit(double value, std::initializer_list<UnitStep> steps, bool trim) {
  if (!std::isfinite(value)) return not_finite_text;
  UnitStep best = *steps.begin();
  for (const UnitStep& step : steps) {
    if (std::abs(value) >= step.size * step.from) best = step;
  }
  const double scaled = value / best.size;
  const bool round = std::abs(scaled * 10 - std::round(scaled * 10)) < 1e-9;
  return (trim && round ? without_trailing_zeros(format_number(scaled)) : format_number(scaled)) + best.suffix;
}

std::string with_dollar_sign(double usd, const std::string& magnitude) { return (usd < 0 ? "-$" : "$") + magnitude; }

}  // namespace

std::string format_number(double value) {
  if (!std::isfinite(value)) return not_finite_text;
  const double size = std::abs(value);
  if (size == 0) return "0";
  if (size < 1e-9 || size >= 1e18) return fmt::format("{:.2e}", value);
  if (size >= 99.95) return with_thousands(value);
  const int exponent = static_cast<int>(std::floor(std::log10(size / 0.9995)));  // of the value once rounded
  return fmt::format("{:.{}f}", value, std::max(0, 2 - exponent));
}

std::string format_count(std::int64_t count) { return with_thousands(static_cast<double>(count)); }

std::string format_large(double count) {
  return in_best_unit(count, {{1, ""}, {1e6, " million"}, {1e9, " billion"}, {1e12, " trillion"}}, true);
}

std::string format_duration(Seconds time) {
  if (time.value == 0) return "0 s";
  return in_best_unit(
      time.value,
      {{1e-9, " ns"}, {1e-6, " us"}, {1e-3, " ms"}, {1, " s"}, {60, " min", 5}, {3600, " h", 2}, {86400, " days", 2}},
      false);
}

std::string format_bytes(Bytes size) {
  return in_best_unit(
      size.value, {{1, " B"}, {0x1p10, " KiB"}, {0x1p20, " MiB"}, {0x1p30, " GiB"}, {0x1p40, " TiB"}, {0x1p50, " PiB"}},
      true);
}

std::string format_rate(DataRate rate) {
  return in_best_unit(rate.value, {{1, " B/s"}, {1e3, " kB/s"}, {1e6, " MB/s"}, {1e9, " GB/s"}, {1e12, " TB/s"}}, true);
}

std::string format_bit_rate(DataRate rate) {
  return in_best_unit(rate.value * 8, {{1, " b/s"}, {1e3, " kb/s"}, {1e6, " Mb/s"}, {1e9, " Gb/s"}, {1e12, " Tb/s"}},
                      true);
}

std::string format_flop_rate(FlopRate rate) {
  return in_best_unit(rate.value, {{1e9, " GFLOP/s"}, {1e12, " TFLOP/s"}, {1e15, " PFLOP/s", 10}, {1e18, " EFLOP/s"}},
                      true);
}

std::string format_power(Watts power) {
  return in_best_unit(power.value, {{1, " W"}, {1e3, " kW", 2}, {1e6, " MW"}, {1e9, " GW"}}, true);
}

std::string format_usd(double usd) {
  if (!std::isfinite(usd)) return not_finite_text;
  const double size = std::abs(usd);
  if (size >= 0.9995 && size < 99.995) return with_dollar_sign(usd, fmt::format("{:.2f}", size));
  return with_dollar_sign(usd, in_best_unit(size, {{1, ""}, {1e6, "M"}, {1e9, "B"}}, false));
}

std::string format_usd_exactly(double usd) {
  return std::isfinite(usd) ? with_dollar_sign(usd, with_thousands(std::abs(usd))) : not_finite_text;
}

std::string format_share(double share) {
  if (!std::isfinite(share)) return not_finite_text;
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share == 0 || std::abs(share) >= 0.9995) return with_thousands(share * 100) + "%";
  return fmt::format("{:.1f}%", share * 100);
}

std::string format_change(double share) {
  if (!std::isfinite(share)) return not_finite_text;
  if (std::abs(share) < 0.0005) return "0.0%";
  return (share > 0 ? "+" : "") + format_share(share);
}

std::string format_counted(std::int64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return fmt::format("{} {}{}", format_count(count), many.empty() ? one : many, many.empty() ? "s" : "");
}

std::string format_value(double value, Measure unit) {
  switch (unit) {
    case Measure::number:
      return format_number(value);
    case Measure::count:
      return std::isfinite(value) ? with_thousands(value) : not_finite_text;
    case Measure::seconds:
      return format_duration({value});
    case Measure::bytes:
      return format_bytes({value});
    case Measure::byte_rate:
      return format_rate({value});
    case Measure::bit_rate:
      return format_bit_rate({value});
    case Measure::flop_rate:
      return format_flop_rate({value});
    case Measure::watts:
      return format_power({value});
    case Measure::usd:
      return format_usd(value);
    case Measure::share:
      return format_share(value);
    case Measure::change:
      return format_change(value);
    case Measure::months:
      return in_best_unit(value, {{1, value == 1 ? " month" : " months"}}, true);
  }
  return not_finite_text;
}

}  // namespace rackcast
