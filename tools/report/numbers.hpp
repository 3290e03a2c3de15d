#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "sim/quantity.hpp"

namespace rackcast {

// Figures for people: three significant digits unless said otherwise, and "n/a" for one that is not finite.

std::string format_number(double value);       // "0.0412", "3.14", "1,536": never fewer digits than are whole
std::string format_count(std::int64_t count);  // "131,072", exactly
std::string format_large(double count);        // "950,000", "70.6 billion", "2 trillion"
std::string format_duration(Seconds time);     // "4.21 us", "12.4 s", "3.50 h", "41.2 days"
std::string format_bytes(Bytes size);          // "512 B", "1 MiB", "79.6 GiB": binary, as memory is sold
std::string format_rate(DataRate rate);        // "48.2 GB/s"
std::string format_bit_rate(DataRate rate);    // "400 Gb/s"
std::string format_flop_rate(FlopRate rate);   // "989 TFLOP/s"
std::string format_power(Watts power);         // "700 W", "1.35 MW"
std::string format_usd(double usd);            // "$0.0312", "$41.20", "$28,500", "$4.25M"
std::string format_usd_exactly(double usd);    // "$4,251,300": for a bill, whose lines must add up
std::string format_share(double share);        // 0.412 is "41.2%"
std::string format_change(double share);       // "+3.1%", "-12.0%"
std::string format_counted(std::int64_t count, std::string_view one,
                           std::string_view many = {});  // "1 node", "4 nodes"

// What a raw value measures, in SI base units: tells tables and charts how to write it. (`Unit` is for reading.)
enum class Measure {
  number,
  count,
  seconds,
  bytes,
  byte_rate,
  bit_rate,  // in bytes a second too
  flop_rate,
  watts,
  usd,
  share,
  change,
  months,
};

std::string format_value(double value, Measure unit);

}  // namespace rackcast
