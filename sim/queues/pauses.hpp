#pragma once

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "sim/demand.hpp"

namespace rackcast {

// What pauses cost a job, over all the simulations of one answer.
struct Pauses {
  // Traffic that stood in the queues from which pauses spread.
  struct Source {
    int neighbour = 0;    // as in Demand
    DemandId demand = 0;  // of the job's own, counted from its first; 0 for a neighbour
    double share = 0;
  };
  Seconds on_fabric;            // summed over the job's transfers
  Seconds lost;                 // of that, beyond what a fair share of the links would have taken
  double worst_slowdown = 1;    // of one transfer, against its fair share
  std::vector<Source> sources;  // the largest first; empty where nothing was paused

  double lost_share() const { return on_fabric.value > 0 ? lost / on_fabric : 0; }
};

// Collects them, from any thread.
class PauseLog {
 public:
  void add_transfer(Seconds on_fabric, Seconds lost);
  // `blame` is in any unit, the same in every call.
  void add_source(int neighbour, DemandId demand, double blame);
  Pauses summary() const;

 private:
  mutable std::mutex mutex_;
  Pauses sums_;
  std::map<std::pair<int, DemandId>, double> blame_;
};

}  // namespace rackcast
