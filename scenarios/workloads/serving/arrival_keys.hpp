#pragma once

#include <string>
#include <vector>

#include "scenarios/import/arrivals.hpp"
#include "scenarios/keys/keys.hpp"

namespace rackcast {

// Where a load's recorded arrivals came from.
struct ArrivalsSource {
  std::string file;  // kept only where it has too many rows to write into the resolved scenario
  std::optional<StampUnit> time_unit;
  std::vector<std::string> warnings;
};

// The keys of a load of the kind `arrivals`.
void declare_arrivals(Keys& keys, ServingLoad& load, ArrivalsSource& source);

}  // namespace rackcast
