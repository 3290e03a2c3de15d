#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace rackcast::shell {

using NumberOf = std::function<std::optional<std::int64_t>(std::string_view name)>;

// Whole numbers, names, brackets, and C's arithmetic, comparing and logical operators with `**` and `?:`. Nothing for
// anything else, a name without a number, a division by zero, or a value beyond 2^53.
std::optional<std::int64_t> calculate(std::string_view expression, const NumberOf& number_of = {});

}  // namespace rackcast::shell
