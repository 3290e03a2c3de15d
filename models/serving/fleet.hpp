#pragma once

#include "models/serving/pools.hpp"
#include "models/serving/requests.hpp"

namespace rackcast {

// Sums over one pool's replicas in a cell, in real requests however they were bundled.
struct PoolTotals {
  IterationTime busy;
  double tokens = 0;  // that passed through the layers
  double sampled = 0;
  double peak_slots = 0;  // of the fullest replica
};

struct FleetTotals {
  Time end;
  PoolTotals decoding, prefill;
  double decode_iterations = 0, decoded = 0;
  double gained = 0;           // tokens that those requests gained
  double request_seconds = 0;  // the count of simulated requests in the system, integrated over time
  std::int64_t preemptions = 0;
  Bytes cache_sent;  // by one of each cache's sends
  Seconds cache_send_time;
  Timeline timeline;
};

// Plays the cell's requests through its replicas as events, and fills in their times. Iterations that differ only in
// the length of the cache are one event, unless `every_rank`.
FleetTotals run_fleet(const ServingJob& job, ServingCell& cell, Pools& pools, const SimulationOptions& options,
                      const Surroundings& surroundings);

}  // namespace rackcast
