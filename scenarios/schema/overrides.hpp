#pragma once

#include <string>

#include "scenarios/keys/merge.hpp"

namespace rackcast {

// "path.to.key=value", as --set takes it. Throws InputError.
KeyPatch parse_set(const std::string& set);

}  // namespace rackcast
