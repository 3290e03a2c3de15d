#pragma once

#include "models/cost/bill.hpp"

namespace rackcast {

// What everything on the cluster's bill draws, before the facility's overhead, while its GPUs run kernels for
// `busy_share` of the time.
Watts power_draw(const Cluster& cluster, const Bill& bill, double busy_share);

}  // namespace rackcast
