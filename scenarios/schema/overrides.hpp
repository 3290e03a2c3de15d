#pragma once

#include <string>
#include <string_view>

#include "scenarios/keys/merge.hpp"

namespace rackcast {

// Whether a dotted key is `outer` or lies within it.
bool is_within(std::string_view key, std::string_view outer);

// "path.to.key=value", as --set takes it. Throws InputError.
KeyPatch parse_set(const std::string& set);

}  // namespace rackcast
