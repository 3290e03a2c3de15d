#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace rackcast {

class Neighbourhood;
class PauseLog;
class Pulse;

// Bare flows usually run on queues, and all other work on rates.
enum class NetworkChoice : std::uint8_t { usual, rates, queues };

struct SimulationOptions {
  std::uint64_t seed = 1;
  bool every_rank = false;  // the slow reference: no folding and no skipping
  bool record_timeline = false;
  std::function<void()> checkpoint;  // a search calls it between candidates, on any thread; it throws to cancel
  NetworkChoice network = NetworkChoice::usual;
  PauseLog* pauses = nullptr;  // where runs on queues leave what pauses cost them
  // The job's nodes, and the jobs on the others. Without it, the job has the cluster to itself.
  std::shared_ptr<const Neighbourhood> neighbours;
  std::vector<Pulse>* rhythm = nullptr;  // of a job that is to be a neighbour: where it leaves its traffic
  int threads = 1;                       // for a search; 0: one for each core

  // A search is always folded, runs on rates, and records nothing.
  SimulationOptions for_search() const {
    return {.seed = seed, .checkpoint = checkpoint, .neighbours = neighbours, .threads = threads};
  }
  // Whether what it found must be simulated again, as it was asked for.
  bool differs_from_search() const {
    return every_rank || record_timeline || network == NetworkChoice::queues || rhythm != nullptr;
  }
};

}  // namespace rackcast
