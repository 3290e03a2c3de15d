#pragma once

#include <optional>
#include <span>

#include "models/neighbours/neighbourhood.hpp"

namespace rackcast {

// Runs a job's graphs among its neighbours, each from its own moment. On rates the runs follow one another in one
// simulation, which remembers the rates that it has solved.
class SharedRuns {
 public:
  // `around` may be null. It and the demands must stay where they are while this lives.
  SharedRuns(const Neighbourhood* around, std::span<const Demand> demands, Surroundings network = {});

  // Its times count from its start. `alone` is about how long it takes by itself.
  Execution run(const TaskGraph& graph, Moment moment, Seconds alone);
  // The mean over that many moments.
  Seconds mean_time(const Task& task, int moments);

 private:
  const Neighbourhood* around_;
  std::span<const Demand> demands_;
  Surroundings network_;
  std::optional<Simulation> simulation_;
  DemandRange own_;
  DemandId theirs_ = 0;
};

// How many moments a lone transfer is timed at, on rates and on any slower model.
inline int moments_of_a_transfer(const Surroundings& network) { return network.network ? 4 : 48; }

}  // namespace rackcast
