#pragma once

#include <cstdint>
#include <functional>

namespace rackcast {

struct SimulationOptions {
  std::uint64_t seed = 1;
  bool every_rank = false;  // the slow reference: no folding and no skipping
  bool record_timeline = false;
  std::function<void()> checkpoint;  // a search calls it between candidates; it throws to cancel
};

}  // namespace rackcast
