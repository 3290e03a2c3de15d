#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/dataflow/job.hpp"

namespace rackcast {

// Equal servers that steps share: a pool's cores, its GPUs, its PCIe links one way, its NICs or its storage.
struct Station {
  std::string name;  // "the GPUs of cluster"
  std::int64_t servers = 1;
};

// A queue in front of a station. Every item takes every step, in order.
struct QueueStep {
  std::size_t station = 0;
  std::int64_t servers = 1;  // the most that it may hold
  double batch = 1;
  Seconds batch_wait;
  std::function<Seconds(double)> batch_time;  // of so many items on one server
  ServiceTimes service = ServiceTimes::fixed;
  Seconds delay;  // after the server is free again: a link's latency

  // A server's time for an item, in full batches.
  Seconds item_time() const { return batch_time(batch) / batch; }
};

struct QueueNetwork {
  std::vector<Station> stations;
  std::vector<QueueStep> steps;

  // Of all of a station's servers together, for an item.
  Seconds station_time(std::size_t station) const;
  // Items a second when the fullest station, or step, never rests.
  double capacity() const;
};

struct ItemLatency {
  Seconds mean, p50, p90, p99;
};

struct QueueRun {
  struct Step {
    Seconds waiting, service;  // means over items; `service` includes the delay
    double mean_batch = 0;
    double busy_servers = 0;
  };
  double items_per_s = 0;
  ItemLatency latency;
  std::vector<Step> steps;
  double parcel = 1;  // items that were moved as one
};

// Poisson arrivals at `items_per_s`, below the capacity; without it, a backlog that keeps twice as many items in flight
// as full batches need. The number of events is bounded, whatever the rates and sizes.
QueueRun simulate_queues(const QueueNetwork& network, std::optional<double> items_per_s, std::uint64_t seed);

}  // namespace rackcast
