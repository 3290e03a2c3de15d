#pragma once

#include <compare>

namespace rackcast {

// A number with a dimension, in SI base units. Only the products and quotients declared below mix dimensions.
template <class Dimension>
struct Quantity {
  double value = 0;

  friend constexpr auto operator<=>(const Quantity&, const Quantity&) = default;
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return {a.value + b.value}; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return {a.value - b.value}; }
  friend constexpr Quantity operator*(Quantity a, double factor) { return {a.value * factor}; }
  friend constexpr Quantity operator*(double factor, Quantity a) { return {a.value * factor}; }
  friend constexpr Quantity operator/(Quantity a, double divisor) { return {a.value / divisor}; }
  friend constexpr double operator/(Quantity a, Quantity b) { return a.value / b.value; }
  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }
  constexpr Quantity& operator*=(double factor) { return *this = *this * factor; }
};

using Seconds = Quantity<struct DurationDimension>;
using Bytes = Quantity<struct SizeDimension>;
using DataRate = Quantity<struct DataRateDimension>;  // bytes a second, one direction
using Flops = Quantity<struct WorkDimension>;
using FlopRate = Quantity<struct WorkRateDimension>;
using Watts = Quantity<struct PowerDimension>;

constexpr Seconds operator/(Bytes size, DataRate rate) { return {size.value / rate.value}; }
constexpr DataRate operator/(Bytes size, Seconds time) { return {size.value / time.value}; }
constexpr Bytes operator*(DataRate rate, Seconds time) { return {rate.value * time.value}; }
constexpr Seconds operator/(Flops work, FlopRate rate) { return {work.value / rate.value}; }
constexpr FlopRate operator/(Flops work, Seconds time) { return {work.value / time.value}; }

constexpr Seconds microseconds(double count) { return {count * 1e-6}; }
constexpr Seconds milliseconds(double count) { return {count * 1e-3}; }
constexpr Seconds minutes(double count) { return {count * 60}; }
constexpr Seconds hours(double count) { return {count * 3600}; }
constexpr Seconds days(double count) { return {count * 86400}; }
constexpr Bytes kibibytes(double count) { return {count * 1024}; }
constexpr Bytes mebibytes(double count) { return kibibytes(count * 1024); }
constexpr Bytes gibibytes(double count) { return mebibytes(count * 1024); }
constexpr DataRate gigabytes_per_second(double count) { return {count * 1e9}; }
constexpr DataRate gigabits_per_second(double count) { return {count * 1e9 / 8}; }
constexpr FlopRate teraflops(double count) { return {count * 1e12}; }

}  // namespace rackcast
