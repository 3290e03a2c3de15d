#pragma once

#include <cmath>
#include <concepts>
#include <vector>

namespace rackcast {

template <std::integral T>
constexpr T divide_up(T count, T size) {
  return (count + size - 1) / size;
}

// Rounds a quotient up, without letting rounding error add one.
inline int round_up(double count) { return static_cast<int>(std::ceil(count - 1e-9)); }

// Ascending.
template <std::integral T>
std::vector<T> divisors(T count) {
  std::vector<T> small;
  std::vector<T> large;
  for (T divisor = 1; divisor <= count / divisor; ++divisor) {
    if (count % divisor != 0) continue;
    small.push_back(divisor);
    if (divisor != count / divisor) large.push_back(count / divisor);
  }
  small.insert(small.end(), large.rbegin(), large.rend());
  return small;
}

// The larger of two positive values where they are far apart, and up to 2^(1 / sharpness) times it where they are
// alike: two resources that work side by side never hide each other perfectly.
inline double smooth_max(double a, double b, double sharpness) {
  const double larger = std::fmax(a, b);
  return larger <= 0 ? 0 : larger * std::pow(1 + std::pow(std::fmin(a, b) / larger, sharpness), 1 / sharpness);
}

}  // namespace rackcast
