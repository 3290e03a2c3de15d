#pragma once

#include <cstdint>
#include <functional>

namespace rackcast {

class PauseLog;

// Bare flows usually run on queues, and all other work on rates.
enum class NetworkChoice : std::uint8_t { usual, rates, queues };

struct SimulationOptions {
  std::uint64_t seed = 1;
  bool every_rank = false;  // the slow reference: no folding and no skipping
  bool record_timeline = false;
  std::function<void()> checkpoint;  // a search calls it between candidates; it throws to cancel
  NetworkChoice network = NetworkChoice::usual;
  PauseLog* pauses = nullptr;  // where runs on queues leave what pauses cost them
};

}  // namespace rackcast
