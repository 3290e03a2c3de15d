#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "models/training/training.hpp"
#include "scenarios/study/economics.hpp"

namespace rackcast {

class Findings;
class Hardware;

struct EvaluateOptions {
  bool every_rank = false;
  bool record_timeline = false;
  std::function<void()> checkpoint{};  // called before the work and within its searches; it throws to cancel
  NetworkChoice network = NetworkChoice::usual;
  PauseLog* pauses = nullptr;                         // `evaluate` sets it, and reports what it finds there
  std::shared_ptr<const Neighbourhood> neighbours{};  // it sets these too, where the scenario has neighbours
  std::vector<Pulse>* rhythm = nullptr;
  bool find_frontier = false;  // of a service's cost against its speed, which takes a dozen further runs
  std::shared_ptr<const Hardware> hardware{};  // and this, where it has groups
  int threads = 1;                             // for a search, and the jobs of a mix; 0: one for each core
  bool in_a_mix = false;  // then the job fills the nodes that it is offered with copies, and pays for no other group

  bool nearby_batches = false;   // whether a training job also looks for a better batch close to its own
  Findings* findings = nullptr;  // what the shards of a job array have worked out, or are to keep

  SimulationOptions simulation(std::uint64_t seed) const {
    return {seed, every_rank, record_timeline, checkpoint, network, pauses, neighbours, rhythm, threads};
  }
  // Whether what a search found must be simulated again, as it was asked for.
  bool differs_from_search() const {
    return every_rank || record_timeline || network == NetworkChoice::queues || rhythm != nullptr;
  }
  // A search is always folded, runs on rates, and records nothing.
  SimulationOptions search(std::uint64_t seed) const {
    return {.seed = seed, .checkpoint = checkpoint, .neighbours = neighbours, .threads = threads};
  }
};

// What every kind of workload reports in the same terms, so that comparisons and searches need not know the kinds.
struct Summary {
  Seconds time;                      // of one `work`
  double amount = 1;                 // the tokens or bytes in it: comparisons go by the time for each
  Seconds fastest, slowest;          // over the routing's hashes
  std::string work;                  // what `time` is of: "step", "pass over the sizes"
  std::vector<StepPart> parts;       // they sum to `time`, where there are any
  std::vector<TierLoad> tiers;       // only tiers that carry traffic
  std::string plan;                  // for people; empty where the kind has none
  bool fits = true;                  // in memory
  std::string shortfall;             // "is overloaded": why it does not do what was asked; else empty
  PoolUse use;                       // what is paid for
  JobOutput output;                  // and what it delivers
  std::vector<PoolUse> other_pools;  // paid for too
  int copies = 1;                    // that run side by side and share the bill; every other figure is of one
  std::vector<std::string> warnings;
  std::optional<Seconds> paid_time;  // of the cluster for one `work`, where many run at once and there is no output
};

// The busiest of the tiers, by their mean load; null where none carries traffic.
const TierLoad* busiest_tier(const std::vector<TierLoad>& tiers);

// Whether the part of that name is a wait for transfers.
bool is_communication(const std::string& part);

// For people: "pipeline_bubble" is "the pipeline bubble".
std::string part_phrase(const std::string& part);

}  // namespace rackcast
