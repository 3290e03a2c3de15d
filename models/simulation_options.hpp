#pragma once

#include <cstdint>

namespace rackcast {

struct SimulationOptions {
  std::uint64_t seed = 1;
  bool every_rank = false;  // the slow reference: no folding and no skipping
  bool record_timeline = false;
};

}  // namespace rackcast
