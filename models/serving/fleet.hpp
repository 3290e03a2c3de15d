#pragma once

#include "models/serving/requests.hpp"

namespace rackcast {

// Sums over the replicas of one cell.
struct FleetTotals {
  Time end;
  IterationTime busy;
  double tokens = 0;  // that passed through the layers
  double sampled = 0;
  double decode_iterations = 0, decoded = 0;
  double request_seconds = 0;  // the count of requests in the system, integrated over time
  double peak_slots = 0;       // of the fullest replica
  std::int64_t preemptions = 0;
  Bytes cache_sent;  // by one GPU of each prefill replica
  Seconds cache_send_time;
  Timeline timeline;
};

// Plays the cell's requests through its replicas as events, and fills in their times. Iterations that differ only in
// the length of the cache are one event, unless `every_rank`.
FleetTotals run_fleet(ServingCell& cell, const Deployment& deployment, IterationModel& model, ReplicaLinks& links,
                      const SimulationOptions& options, const Surroundings& surroundings);

}  // namespace rackcast
