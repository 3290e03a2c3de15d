#pragma once

#include "library/commands/context.hpp"
#include "tools/cli/options.hpp"

namespace rackcast {

// The flags that the commands share, as the library takes them.
command::Context context_of(const Options& options);

}  // namespace rackcast
