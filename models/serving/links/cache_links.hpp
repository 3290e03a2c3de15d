#pragma once

#include <array>
#include <map>
#include <vector>

#include "models/serving/deployment.hpp"
#include "models/serving/links/placement.hpp"
#include "models/serving/links/serving_traffic.hpp"

namespace rackcast {

// The way of a request's cache from the GPUs that computed it to those that will decode it. Each of the latter gets
// all that it will hold, so a latent cache goes once to every tensor rank.
class CacheLinks {
 public:
  // One attention rank of one replica of a pool.
  struct End {
    int replica = 0, rank = 0;
  };

  CacheLinks(const Deployment& prefill, const Deployment& decoding, ReplicaPlaces places, ServingTraffic& traffic);

  // Of each of the sends that carry a prompt of that length side by side.
  Bytes size(int tokens) const;
  // While `senders` of the prefill pool's attention ranks (0 to 1) send.
  Seconds time(Bytes size, double senders) const;
  // The same as a transfer, whose demand is the traffic's.
  Task task(End from, End to, Bytes size);
  const Demand& demand(DemandId id) { return traffic_.demand(id); }
  // With every attention rank of the prefill pool sending `size`.
  Task total(Bytes size) { return traffic_.scaled_task(together_id_, {Operation::send_recv, size}); }

 private:
  void add_sends(std::vector<Send>& sends, End from, End to) const;
  CommunicatorId open_from_ranks(int senders);

  const Deployment& prefill_;
  const Deployment& decoding_;
  ReplicaPlaces places_;
  ServingTraffic& traffic_;
  int sends_;  // of one cache
  CommunicatorId together_id_;
  TransferLine alone_, together_;
  std::map<std::array<int, 4>, CommunicatorId> pairs_;
};

}  // namespace rackcast
