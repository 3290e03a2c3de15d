#include "library/commands/context.hpp"

#include <fmt/core.h>

#include "sim/error.hpp"

namespace rackcast::command {

NetworkChoice network_named(const std::string& name) {
  if (name.empty()) return NetworkChoice::usual;
  if (name == "rates") return NetworkChoice::rates;
  if (name == "queues") return NetworkChoice::queues;
  refuse("--network", name, "this is not a value that the flag takes", "use rates or queues");
}

void require_within(std::string_view flag, std::int64_t value, std::int64_t least, std::int64_t most) {
  if (value >= least && value <= most) return;
  refuse(std::string(flag), std::to_string(value), "this is not a value that the flag takes",
         fmt::format("give a whole number from {} to {}", least, most));
}

}  // namespace rackcast::command
