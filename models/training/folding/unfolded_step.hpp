#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/collectives/tuner.hpp"
#include "models/training/training.hpp"
#include "sim/paging/scratch.hpp"

namespace rackcast {

// One training step as every rank runs it, for export to other tools. Its graph and its times wait in scratch space,
// and a rank's operations are made only when they are asked for.
struct UnfoldedStep {
  enum class Kind { compute, collective, send, receive };
  struct Op {
    Kind kind = Kind::compute;
    std::string name;
    Seconds duration;        // that a compute operation really took, slowed by whatever overlapped it
    Call call;               // of a collective; of a send or a receive, only its size
    int group = 0;           // of a collective, in `groups`
    int peer = 0;            // of a send or a receive
    int tag = 0;             // the same at both ends, and at no other pair
    std::vector<int> after;  // earlier operations of the same rank
  };

  struct Rank {
    std::size_t operations = 0;
    std::vector<int> groups;  // that it calls on
    // In the order of their start, so that every operation follows those that it waits for.
    std::function<void(const std::function<void(const Op&)>&)> each;
  };

  std::vector<Group> groups;
  int ranks = 0;
  std::size_t operations = 0;     // of all ranks
  std::function<Rank(int)> rank;  // numbered as the GPUs stand
};

UnfoldedStep unfold_step(const TrainingJob& job, const Plan& plan, const Cluster& cluster, const Profile& profile,
                         const SimulationOptions& options, const OpenScratch& scratch);

}  // namespace rackcast
