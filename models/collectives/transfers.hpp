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

  // Further nodes of the same hardware, for a job that spans kinds. The first kind is 0, and this returns the next.
  int add_kind(const Allocation& allocation, const Tuner& tuner);

  // Groups that always make the same call together, and so are one transfer.
  CommunicatorId open(std::vector<Group> groups, int kind = 0);
  // Sends that always run together. Their calls are `send_recv`.
  CommunicatorId open_sends(std::vector<Send> sends, Relay relay = Relay::usual);
  // From GPUs of one kind to those of another, or of the same.
  CommunicatorId open_sends(std::vector<Send> sends, int from_kind, int to_kind, Relay relay = Relay::usual);
  Transfer make(CommunicatorId id, const Call& call);
  // What the tuner sees of a communicator, and how long its tightest link takes for a byte of each of a method's flows.
  const GroupShape& shape(CommunicatorId id) const { return communicators_[id].shape; }
  Seconds time_a_byte(CommunicatorId id, const CallMethod& method) {
    return route(communicators_[id], method).per_byte;
  }

  const Allocation& allocation() const { return kinds_.front().traffic.allocation(); }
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
    const Allocation* receiver = nullptr;  // of sends to another kind
  };
  struct Kind {
    const Tuner& tuner;
    Traffic traffic;
  };
  struct Communicator {
    std::shared_ptr<const Members> members;  // its demands keep them, to list their flows
    GroupShape shape;
    int kind = 0;
    std::vector<Routed> routed;
  };

  const Routed& route(Communicator& communicator, const CallMethod& method);

  std::uint64_t hash_seed_;
  std::vector<Kind> kinds_;
  std::vector<Communicator> communicators_;
  std::vector<Demand> demands_;
};

// Hash seeds to judge a network by. One ECMP hash can be lucky by a tenth, so results are the median of several;
// on large clusters the worst collision hardly varies, and fewer do.
std::vector<std::uint64_t> hash_seeds(const Allocation& allocation, std::uint64_t seed, int job_gpus);

}  // namespace rackcast
