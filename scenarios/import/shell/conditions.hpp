#pragma once

#include <optional>
#include <span>

#include "scenarios/import/shell/letters.hpp"

namespace rackcast::shell {

// Empty where only running the script would tell.
using Truth = std::optional<bool>;

Truth both(Truth a, Truth b);
Truth either(Truth a, Truth b);
Truth opposite(Truth truth);

// The expanded words between [ and ], or [[ and ]]. What it asks of files cannot be told.
Truth test_holds(std::span<const Text> words);
Truth matches(TextView text, TextView pattern);

}  // namespace rackcast::shell
