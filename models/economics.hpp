#pragma once

#include "models/cost/cost_settings.hpp"
#include "models/reliability/reliability_settings.hpp"
#include "models/storage/loader.hpp"

namespace rackcast {

// Everything that stands between a healthy step and the price of a finished run.
struct Economics {
  CostSettings cost;
  ReliabilitySettings reliability;
  Storage storage;
  Loader loader;
};

}  // namespace rackcast
