#include "scenarios/verdict/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "scenarios/keys/units.hpp"

namespace rackcast {
namespace {

constexpr double least_worded_change = 0.0005;

}  // namespace

std::string name_words(const std::string& name) {
  return name.find(", ") == std::string::npos && name.find(" and ") == std::string::npos ? name : '"' + name + '"';
}

std::string percent_words(double share) {
  const double percent = 100 * share;
  if (percent > 0 && percent < 0.05) return "under 0.1%";
  return std::abs(percent) < 9.95 && percent != 0 ? fmt::format("{:.1f}%", percent) : fmt::format("{:.0f}%", percent);
}

std::string dollar_words(double usd) {
  if (usd >= 999.5e6) return fmt::format("${:.2f}B", usd / 1e9);
  if (usd >= 99.95e6) return fmt::format("${:.0f}M", usd / 1e6);
  if (usd >= 999.5e3) return fmt::format("${:.{}f}M", usd / 1e6, usd < 9.995e6 ? 2 : 1);
  if (usd >= 999.5) return "$" + count_words(usd);
  const int decimals = usd > 0 && usd < 1 ? std::min(9, 2 - static_cast<int>(std::floor(std::log10(usd)))) : 2;
  return fmt::format("${:.{}f}", usd, decimals);
}

std::string longer_words(double ratio) {
  if (ratio < 2) return percent_words(ratio - 1) + " longer";
  return fmt::format("{:.{}f} times as long", ratio, ratio < 10 ? 1 : 0);
}

std::string faster_words(double ratio) {
  if (std::abs(ratio - 1) < least_worded_change) return "as fast";
  if (ratio >= 2) return fmt::format("{:.{}f} times as fast", ratio, ratio < 10 ? 1 : 0);
  return percent_words(std::abs(ratio - 1)) + (ratio > 1 ? " faster" : " slower");
}

std::string dearer_words(double ratio) {
  if (std::abs(ratio - 1) < least_worded_change) return "the same";
  if (!std::isfinite(ratio)) return "more";
  if (ratio >= 2) return fmt::format("{:.{}f} times as much", ratio, ratio < 10 ? 1 : 0);
  return percent_words(std::abs(ratio - 1)) + (ratio > 1 ? " more" : " less");
}

std::string time_words(Seconds time) { return rounded_quantity(time.value, Unit::seconds); }

std::string count_words(double count) {
  if (count >= 999.5e9) return fmt::format("{:.3g} trillion", count / 1e12);
  if (count >= 999.5e6) return fmt::format("{:.3g} billion", count / 1e9);
  if (count >= 999.5e3) return fmt::format("{:.3g} million", count / 1e6);
  const long long whole = std::llround(count);
  return whole >= 1000 ? fmt::format("{},{:03}", whole / 1000, whole % 1000) : fmt::format("{:.3g}", count);
}

}  // namespace rackcast
