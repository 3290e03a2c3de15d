#pragma once

#include <optional>
#include <vector>

#include "models/serving/requests.hpp"
#include "models/serving/routing/prefix_cache.hpp"

namespace rackcast {

// Chooses where each request is read and decoded, and finds how much of its prompt is cached there. A cell's replicas
// are counted with the prefill pool's first.
class RequestRouter {
 public:
  // `readers` is the pool that reads the prompts.
  RequestRouter(const ServingJob& job, const ServingCell& cell, const Deployment& readers);

  // Sets the request's `home`, `lane` and `found`, and returns the replica that reads its prompt. Where requests are
  // dealt in turn, a closed loop's client stays with the `home` that it had.
  int route(RequestId id, Request& request, std::optional<int> home);
  void prompt_left(const Request& request) { lane_loads_[request.lane] -= request.input; }
  void finished(const Request& request);

 private:
  int found_in(int lane, RequestId id, int input) const;
  int cheapest_lane(RequestId id, int input) const;

  const ServingJob& job_;
  const Deployment& readers_;
  int prefill_replicas_;
  int ranks_;
  std::vector<int> turns_;           // by replica that reads
  std::vector<double> lane_loads_;   // prompt tokens of the requests that each lane has
  std::vector<double> home_loads_;   // and each decoding replica
  std::vector<PrefixCache> caches_;  // by lane; none unless the arrivals name their blocks
};

}  // namespace rackcast
