#pragma once

#include <string>
#include <vector>

#include "models/collectives/tuner.hpp"
#include "models/training/training.hpp"

namespace rackcast {

// One training step as every rank runs it, for export to other tools.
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

  std::vector<Group> groups;
  std::vector<std::vector<Op>> ranks;
  Seconds step_time;
};

UnfoldedStep unfold_step(const TrainingJob& job, const Plan& plan, const Cluster& cluster, const Profile& profile,
                         const SimulationOptions& options);

}  // namespace rackcast
