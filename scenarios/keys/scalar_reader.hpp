#pragma once

#include "scenarios/keys/keys.hpp"

namespace rackcast {

// One JSON value as the type asks, or as `word`. Throws an InputError that leaves the key and the value to the caller.
Scalar read_scalar(const Json& value, const ScalarType& type, std::string_view word = {});

}  // namespace rackcast
