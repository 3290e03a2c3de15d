#include "models/serving/routing/request_router.hpp"

namespace rackcast {

RequestRouter::RequestRouter(const ServingJob& job, const ServingCell& cell, const Deployment& readers)
    : job_(job),
      readers_(readers),
      prefill_replicas_(cell.prefill_replicas),
      ranks_(readers.attention_ranks),
      turns_(prefill_replicas_ > 0 ? prefill_replicas_ : cell.decode_replicas),
      lane_loads_(turns_.size() * ranks_),
      home_loads_(cell.decode_replicas) {
  if (cell.kind != LoadKind::arrivals || job.load.block_tokens == 0 || job.prefix_hit) return;
  // A block of a recurrent model also keeps the state at its end, without which it could not be continued.
  const double block = readers.cache.slots(job.load.block_tokens);
  caches_.reserve(lane_loads_.size());
  while (caches_.size() < lane_loads_.size()) caches_.emplace_back(readers.cache_slots / ranks_, block);
}

// The last token is always read, since its output is the answer's first.
int RequestRouter::found_in(int lane, RequestId id, int input) const {
  const double found = caches_.empty()
                           ? input * job_.prefix_hit.value_or(0)
                           : 1.0 * caches_[lane].find(job_.load.arrivals[id].blocks) * job_.load.block_tokens;
  return static_cast<int>(std::min(found, input - 1.0));
}

// As Dynamo's router weighs them: the tokens that a lane has already, and those that it would have to read.
int RequestRouter::cheapest_lane(RequestId id, int input) const {
  const auto lanes = static_cast<int>(lane_loads_.size());
  int best = 0;
  double least = 0;
  // Starting from a lane that moves on, so that idle lanes take turns.
  for (int step = 0; step < lanes; ++step) {
    const int lane = (id + step) % lanes;
    const double cost = lane_loads_[lane] - (job_.router == RouterKind::prefix ? found_in(lane, id, input) : 0);
    if (step > 0 && cost >= least) continue;
    best = lane;
    least = cost;
  }
  return best;
}

int RequestRouter::route(RequestId id, Request& request, std::optional<int> home) {
  if (job_.router == RouterKind::in_turn) {
    request.home = home.value_or(prefill_replicas_ + id % static_cast<int>(home_loads_.size()));
    const int reader = prefill_replicas_ > 0 ? id % prefill_replicas_ : request.home;
    request.lane = reader * ranks_ + turns_[reader]++ % ranks_;
  } else {
    request.lane = cheapest_lane(id, request.input);
    request.home =
        prefill_replicas_ == 0
            ? request.lane / ranks_
            : prefill_replicas_ + static_cast<int>(std::ranges::min_element(home_loads_) - home_loads_.begin());
  }
  lane_loads_[request.lane] += request.input;
  home_loads_[request.home - prefill_replicas_] += request.input;

  // A replica reads prompts in the order in which they come, so its cache can be looked up and filled here.
  request.found = found_in(request.lane, id, request.input);
  if (!caches_.empty()) {
    const CacheShape& cache = readers_.cache;
    const double answer = cache.slots(request.input + request.output) - cache.slots(request.input);
    caches_[request.lane].store(job_.load.arrivals[id].blocks, prefill_replicas_ > 0 ? 0 : answer);
  }
  return request.lane / ranks_;
}

void RequestRouter::finished(const Request& request) {
  if (prefill_replicas_ == 0) prompt_left(request);
  home_loads_[request.home - prefill_replicas_] -= request.input;
}

}  // namespace rackcast
