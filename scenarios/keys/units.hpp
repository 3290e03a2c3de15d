#pragma once

#include <string>
#include <string_view>

namespace rackcast {

// `plain` is a number without a unit; `ratio` may also be written "2:1".
enum class Unit { plain, ratio, seconds, bytes, data_rate, flops, flop_rate, watts };

// A figure as people write it ("400Gbps", "1,536", "2T", "80%"), in SI base units. Throws an InputError that has a
// problem and a remedy, and leaves the key to the caller.
double parse_quantity(std::string_view text, Unit unit);

// The shortest text that `parse_quantity` reads back to the very same value.
std::string exact_quantity(double value, Unit unit);

// For people: three or four digits, in the unit that suits the size.
std::string rounded_quantity(double value, Unit unit);

}  // namespace rackcast
