#include "tools/cli/context_of.hpp"

#include "tools/cli/output.hpp"

namespace rackcast {

command::Context context_of(const Options& options) {
  command::Context context{.load = {.sets = options.sets, .profile = options.profile},
                           .variant = options.variant,
                           .every_rank = options.every_rank,
                           .record_timeline = !options.timeline.empty() || !options.html.empty(),
                           .control = {threads_of(options)},
                           .notice = tell_user,
                           .network = command::network_named(options.network)};
  if (!options.seed.empty()) context.load.seed = seed_of(options);
  return context;
}

}  // namespace rackcast
