#pragma once

#include <string>
#include <vector>

#include "sim/queues/queues_model.hpp"

namespace rackcast {

// A demand's flows between NICs, each taken apart into plain paths.
struct QueuedRoute {
  struct Hop {
    LinkId link = 0;
    double share = 1;  // of the path's bytes that load the link
  };
  struct Path {
    double share = 1;       // of its flow's bytes
    std::vector<Hop> hops;  // from the sender's NIC to the receiver's
  };
  struct NicFlow {
    double weight = 1;  // as in Flow
    double window = 0;  // bytes: its part of its receiver's
    std::vector<Path> paths;
  };

  std::vector<NicFlow> flows;
  std::vector<LinkLoad> senders;  // the demand's loads on the NICs that send
  double heaviest = 0;            // of the flows' weights
  Seconds round_trip;             // of the longest path
  DataRate window_rate;           // the most that the windows allow the transfer, in bytes a flow
};

// Throws InputError where it has more than `settings.most_hops`.
QueuedRoute queued_route(const Demand& demand, const QueueSettings& settings);

[[noreturn]] void refuse_queues(const std::string& problem);

}  // namespace rackcast
