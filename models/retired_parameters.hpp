#pragma once

#include "models/profile.hpp"

namespace rackcast {

// Brings the parameters of a profile that an earlier release wrote to today's.
void migrate_parameters(Profile& profile);

}  // namespace rackcast
