#pragma once

#include <compare>
#include <cstdint>

#include "sim/quantity.hpp"

namespace rackcast {

// Simulated time in whole nanoseconds, so that the order of events never depends on rounding.
struct Time {
  std::int64_t nanoseconds = 0;

  // Rounds up, so that real work never takes no time. Throws InputError beyond a century.
  static Time from(Seconds duration) {
    if (!(duration.value < longest.value)) refuse_duration(duration);
    return {static_cast<std::int64_t>(duration.value * 1e9 + 0.999)};
  }
  constexpr Seconds seconds() const { return {static_cast<double>(nanoseconds) * 1e-9}; }

  friend constexpr auto operator<=>(const Time&, const Time&) = default;
  friend constexpr Time operator+(Time a, Time b) { return {a.nanoseconds + b.nanoseconds}; }
  friend constexpr Time operator-(Time a, Time b) { return {a.nanoseconds - b.nanoseconds}; }

  // Two such times still add up without overflow.
  static constexpr Seconds longest = days(36500);
  [[noreturn]] static void refuse_duration(Seconds duration);
};

}  // namespace rackcast
