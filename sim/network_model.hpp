#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sim/clock.hpp"
#include "sim/demand.hpp"

namespace rackcast {

// From `at` on, the running transfers of `demand` move `rate` a flow between them.
struct RateChange {
  Time at;
  DemandId demand = 0;
  DataRate rate;
};

// All that work knows of the network: it starts a transfer, and hears when the transfer has ended. A model keeps its
// own events on the simulation's clock, so it may leap from one end to the next or move in small steps.
class NetworkModel {
 public:
  virtual ~NetworkModel() = default;

  // At any time. Demands are numbered from 0 in the order of joining, and outlive the model.
  virtual void add(std::span<const Demand> demands) = 0;
  // When the last byte has arrived, and never from within this call, notifies `listener` of `ended`.
  virtual void start(DemandId demand, Bytes bytes_per_flow, ListenerId listener, Event ended) = 0;
  // From now on, adds every change of rate to `changes`.
  virtual void record(std::vector<RateChange>& changes) = 0;
  // Throws SimulatorBug where the transfers that have ended took more than the links could carry.
  virtual void check() = 0;
};

// Links have no queues, and are shared max-min fairly among the flows that cross them.
std::unique_ptr<NetworkModel> make_rates_model(Clock& clock);

}  // namespace rackcast
