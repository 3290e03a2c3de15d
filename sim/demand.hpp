#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "sim/link_loads.hpp"
#include "sim/quantity.hpp"

namespace rackcast {

using DemandId = std::int32_t;

// A GPU or a NIC, in the hardware's own numbering.
struct FlowEnd {
  enum class Kind : std::uint8_t { gpu, nic };
  Kind kind = Kind::gpu;
  int node = 0;
  int index = 0;  // within the node

  friend bool operator==(const FlowEnd&, const FlowEnd&) = default;
};

// The part of a transfer that goes from one GPU to another in its domain, or over one queue pair between two NICs.
struct Flow {
  FlowEnd from, to;
  double weight = 1;           // it carries this many times the transfer's bytes a flow
  std::vector<LinkLoad> path;  // its part of the demand's loads; between NICs, the sender's first, the receiver's last
};

// What a transfer asks of the links. Its flows advance in lock step, so one flow's rate describes it.
struct Demand {
  LinkLoads loads;
  // Routes the transfer again, flow by flow, for a network model that needs more than the sums in `loads`.
  std::function<std::vector<Flow>()> list_flows;
  // The most bytes on their way to one NIC, for a model with queues. Empty for NCCL's own limit.
  std::optional<Bytes> window;
  int neighbour = 0;  // whose traffic it is, from 1; 0 for the job in question

  // How long each flow takes to carry `bytes` with the links to themselves.
  Seconds time_alone(Bytes bytes) const;
};

// One link's limit: the sum over its terms of (a flow's rate x seconds_per_byte) is at most 1.
struct Constraint {
  struct Term {
    DemandId demand = 0;
    double seconds_per_byte = 0;
  };
  std::vector<Term> terms;
  float fill = 0;            // the link's load, were every demand as fast as it is alone
  LinkId counted_link = -1;  // the link, where demands have counted loads on it; `terms` leaves those out

  bool counted() const { return counted_link >= 0; }
};

// The limits that can bind. Links with equal loads become one, and a link is dropped where another carries the same
// demands and at least as much of each. Links with counted loads are hardly ever alike, and come last, in order.
std::vector<Constraint> binding_constraints(std::span<const Demand* const> demands);
std::vector<const Demand*> addresses_of(std::span<const Demand> demands);

}  // namespace rackcast
