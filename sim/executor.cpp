#include "sim/executor.hpp"

#include <utility>
#include <vector>

namespace rackcast {

Execution execute(const TaskGraph& graph, std::span<const Demand> demands, bool record_rates) {
  return execute(graph, demands, Surroundings{}, record_rates);
}

Execution execute(const TaskGraph& graph, std::span<const Demand> demands, const Surroundings& surroundings,
                  bool record_rates) {
  Execution result;
  std::vector<RateChange> changes;
  Simulation simulation(surroundings);
  if (record_rates) simulation.record_rates(changes);
  const DemandRange own = simulation.borrow_demands(demands);
  simulation.start(graph, own, [&](Execution execution) {
    result = std::move(execution);
    simulation.stop();
  });
  simulation.run();
  for (RateChange& change : changes) change.demand -= own.first;
  std::erase_if(changes, [&](const RateChange& change) { return change.demand < 0 || change.demand >= own.count; });
  result.changes = std::move(changes);
  return result;
}

}  // namespace rackcast
