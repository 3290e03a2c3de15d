#include "models/flows/chosen_network.hpp"

#include "sim/error.hpp"

namespace rackcast {

Surroundings on_chosen_network(const Allocation& /*allocation*/, const SimulationOptions& options,
                               Surroundings surroundings) {
  ensure(options.network != NetworkChoice::queues, "no command offers queues");
  return surroundings;
}

}  // namespace rackcast
