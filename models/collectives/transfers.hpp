#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "models/collectives/tuner.hpp"
#include "sim/task_graph.hpp"
#include "topologies/allocation/traffic.hpp"

namespace rackcast {

// One call, ready for the engine.
struct Transfer {
  Task task;
  Seconds alone;  // on the real fabric, with no other transfer running
  Algorithm algorithm = Algorithm::ring;
  Protocol protocol = Protocol::simple;
  double channels = 1;  // thread blocks that it takes from compute
};

using CommunicatorId = int;
using Send = std::pair<int, int>;  // from one GPU to another

// Turns calls into transfers, and keeps their demands for the engine. Calls that load the links alike share a demand.
// A demand can list its flows for as long as the allocation lives.
class Transfers {
 public:
  Transfers(const Allocation& allocation, const Tuner& tuner, std::uint64_t hash_seed);

  // Groups that always make the same call together, and so are one transfer.
  CommunicatorId open(std::vector<Group> groups);
  // Sends that always run together. Their calls are `send_recv`.
  CommunicatorId open_sends(std::vector<Send> sends, Relay relay = Relay::usual);
  Transfer make(CommunicatorId id, const Call& call);

  const Allocation& allocation() const { return traffic_.allocation(); }
  std::vector<Demand>& demands() { return demands_; }

 private:
  struct Routed {
    Algorithm algorithm;
    Pattern pattern;
    DemandId demand;
    Seconds per_byte;
  };
  struct Members {
    std::vector<Group> groups;
    std::vector<Send> sends;
    Relay relay = Relay::usual;
  };
  struct Communicator {
    std::shared_ptr<const Members> members;  // its demands keep them, to list their flows
    GroupShape shape;
    std::vector<Routed> routed;
  };

  const Routed& route(Communicator& communicator, const CallMethod& method);

  const Tuner& tuner_;
  Traffic traffic_;
  std::vector<Communicator> communicators_;
  std::vector<Demand> demands_;
};

// Hash seeds to judge a network by. One ECMP hash can be lucky by a tenth, so results are the median of several;
// on large clusters the worst collision hardly varies, and fewer do.
std::vector<std::uint64_t> hash_seeds(const Allocation& allocation, std::uint64_t seed, int job_gpus);

}  // namespace rackcast
