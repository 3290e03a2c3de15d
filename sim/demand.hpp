#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/quantity.hpp"

namespace rackcast {

using LinkId = std::int32_t;
using DemandId = std::int32_t;

struct LinkLoad {
  LinkId link = 0;
  double seconds_per_byte = 0;  // the transfer's flows on this link, over the link's capacity
};

// What a transfer asks of the links. Its flows advance in lock step, so one flow's rate describes it.
struct Demand {
  std::vector<LinkLoad> loads;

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
};

// The limits that can bind. Links with equal loads become one, and a link is dropped where another carries the same
// demands and at least as much of each.
std::vector<Constraint> binding_constraints(std::span<const Demand> demands);

}  // namespace rackcast
