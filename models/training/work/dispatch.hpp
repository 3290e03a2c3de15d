#pragma once

#include "models/training/job_setup.hpp"
#include "models/training/work/work.hpp"

namespace rackcast::training {

// How many of `parts` equal shares of the experts a token visits, on average.
double parts_visited(const layers::Routed& routed, double parts);

// Taking a micro-batch's tokens to their experts; bringing them back costs the same.
struct Dispatch {
  Exchange exchange;
  Seconds wait;            // before the bytes move
  Seconds host_time;       // further, forward and backward
  double sorted_rows = 0;  // that kernels copy into order, or out of it
};

Dispatch plan_dispatch(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes,
                       const layers::Routed& routed);

}  // namespace rackcast::training
