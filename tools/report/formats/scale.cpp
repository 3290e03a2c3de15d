#include "tools/report/formats/scale.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace rackcast {
namespace {

constexpr int most_tick_gaps = 5;

// "2.50 s" as "2.5 s", "$10.0M" as "$10M".
std::string tick_label(double value, Measure unit) {
  if (value == 0 && unit != Measure::usd && unit != Measure::share) return "0";
  std::string text = format_value(value, unit == Measure::months ? Measure::number : unit);
  const std::size_t point = text.find('.');
  if (point == std::string::npos) return text;
  const std::size_t end = std::min(text.find_first_not_of("0123456789", point + 1), text.size());
  const std::size_t last = text.find_last_not_of('0', end - 1);
  const std::size_t keep = last == point ? point : last + 1;
  return text.erase(keep, end - keep);
}

// The unit in which ticks should be round, with its name where `format_value` might choose another.
struct TickUnit {
  double size = 1;
  const char* name = nullptr;
};

TickUnit tick_unit(double largest, Measure unit) {
  if (unit == Measure::bit_rate) return {0.125};
  if (unit == Measure::bytes) return {std::exp2(10 * std::floor(std::log2(std::max(largest, 1.0)) / 10))};
  if (unit != Measure::seconds || largest < 1) return {};
  if (largest >= days(3).value) return {days(1).value, "days"};
  if (largest >= hours(3).value) return {hours(1).value, "h"};
  return largest >= minutes(5).value ? TickUnit{60, "min"} : TickUnit{1, "s"};
}

Scale::Tick tick_at(double value, const TickUnit& shown, Measure unit) {
  if (shown.name == nullptr || value == 0) return {value, tick_label(value, unit)};
  return {value, fmt::format("{} {}", tick_label(value / shown.size, Measure::number), shown.name)};
}

double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double multiple : {1.0, 2.0, 2.5, 5.0}) {
    if (multiple * power >= least * (1 - 1e-9)) return multiple * power;
  }
  return 10 * power;
}

}  // namespace

Scale::Scale(const std::vector<double>& values, Measure unit, bool logarithmic)
    : logarithmic_(logarithmic), low_(logarithmic ? std::numeric_limits<double>::max() : 0) {
  for (const double value : values) {
    if (!shows(value)) continue;
    low_ = std::min(low_, value);
    high_ = std::max(high_, value);
  }
  if (logarithmic) {
    lay_out_logarithmic(unit);
  } else {
    lay_out_linear(unit);
  }
}

bool Scale::shows(double value) const {
  return std::abs(value) < 1e100 && (!logarithmic_ || value > 1e-100);  // false for NaN too
}

double Scale::percent(double value) const {
  return 100 * (logarithmic_ ? std::log(value / low_) / std::log(high_ / low_) : (value - low_) / (high_ - low_));
}

void Scale::lay_out_linear(Measure unit) {
  if (high_ - low_ < 1e-100) high_ = 1;
  const TickUnit shown = tick_unit(std::max(high_, -low_), unit);
  double step = round_step((high_ - low_) / shown.size / most_tick_gaps) * shown.size;
  if (unit == Measure::count) step = std::max(1.0, std::floor(step));
  if (unit == Measure::months && high_ >= 18) step = 6 * std::ceil(high_ / 6 / most_tick_gaps);
  const auto first = static_cast<int>(std::floor(low_ / step + 1e-9));
  const auto last = static_cast<int>(std::ceil(high_ / step - 1e-9));
  low_ = first * step;
  high_ = last * step;
  for (int i = first; i <= last; ++i) ticks_.push_back(tick_at(i * step, shown, unit));
}

void Scale::lay_out_logarithmic(Measure unit) {
  if (high_ == 0) low_ = high_ = 1;
  const bool binary = unit == Measure::bytes || unit == Measure::count;
  const double base = binary ? 2 : 10;
  const double margin = std::max(std::pow(high_ / low_, 0.04), 1.1);
  low_ /= margin;
  high_ *= margin;
  const TickUnit shown = binary ? TickUnit{} : tick_unit(low_, unit);
  const double size = shown.size;
  const auto first = static_cast<int>(std::floor(std::log(low_ / size) / std::log(base)));
  const auto last = static_cast<int>(std::ceil(std::log(high_ / size) / std::log(base)));
  int stride = std::max(1, (last - first + most_tick_gaps - 1) / (most_tick_gaps + 1));
  if (unit == Measure::bytes && stride > 2) stride = (stride + 4) / 5 * 5;  // KiB, 32 KiB, MiB

  // The sparsest of these series that still gives three ticks.
  const std::vector<std::vector<double>> series{{1}, {1, 3}, {1, 2, 5}, {1, 1.5, 2, 3, 5, 7}};
  for (const auto& multiples : series) {
    ticks_.clear();
    for (int power = first; power <= last; ++power) {
      for (const double multiple : multiples) {
        const double value = size * multiple * std::pow(base, power);
        if (power % stride == 0 && value >= low_ && value <= high_) ticks_.push_back(tick_at(value, shown, unit));
      }
    }
    if (ticks_.size() >= 3 || binary) break;
  }
  if (ticks_.size() >= 2) return;
  ticks_.clear();
  for (const double value : {low_ * std::sqrt(margin), high_ / std::sqrt(margin)}) {
    ticks_.push_back({value, tick_label(value, unit)});
  }
}

}  // namespace rackcast
