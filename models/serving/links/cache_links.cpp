#include "models/serving/links/cache_links.hpp"

namespace rackcast {
namespace {

int cache_holders(const Deployment& pool) { return pool.attention_tensor * pool.plan.pipeline; }

// Counted from the replica's first GPU.
int holder_gpu(const Deployment& pool, int holder, int rank) {
  return pool.attention_ranks > 1 ? holder * pool.plan.tensor + rank : holder;
}

}  // namespace

CacheLinks::CacheLinks(const Deployment& prefill, const Deployment& decoding, ReplicaPlaces places,
                       ServingTraffic& traffic)
    : prefill_(prefill),
      decoding_(decoding),
      places_(std::move(places)),
      traffic_(traffic),
      sends_(std::max(cache_holders(prefill), cache_holders(decoding))),
      together_id_(open_from_ranks(prefill.plan.replicas * prefill.attention_ranks)),
      alone_(traffic.line(open_from_ranks(1), {Operation::send_recv})),
      together_(traffic.line(together_id_, {Operation::send_recv})) {}

void CacheLinks::add_sends(std::vector<Send>& sends, End from, End to) const {
  for (int send = 0; send < sends_; ++send) {
    sends.emplace_back(
        places_.prefill[from.replica] + holder_gpu(prefill_, send * cache_holders(prefill_) / sends_, from.rank),
        places_.decoding[to.replica] + holder_gpu(decoding_, send * cache_holders(decoding_) / sends_, to.rank));
  }
}

CommunicatorId CacheLinks::open_from_ranks(int senders) {
  const int decoders = decoding_.plan.replicas;
  const int ranks = prefill_.attention_ranks;
  const bool decoders_last = places_.decoding.back() > places_.prefill.front();
  std::vector<Send> sends;
  for (int sender = 0; sender < senders; ++sender) {
    // The first goes to the farthest replica.
    const int replica = decoders_last ? decoders - 1 - sender % decoders : sender % decoders;
    add_sends(sends, {sender / ranks, sender % ranks}, {replica, sender / decoders % decoding_.attention_ranks});
  }
  return traffic_.transfers().open_sends(std::move(sends), Relay::where_needed);
}

Bytes CacheLinks::size(int tokens) const {
  const double share = decoding_.stage_share + decoding_.drafting_share;
  return CacheShape::slot * (decoding_.cache.slots(tokens) * share * cache_holders(decoding_) / sends_);
}

Seconds CacheLinks::time(Bytes size, double senders) const {
  return alone_.latency + std::max(alone_.per_byte, together_.per_byte * senders) * size.value;
}

Task CacheLinks::task(End from, End to, Bytes size) {
  const auto [place, fresh] = pairs_.try_emplace({from.replica, from.rank, to.replica, to.rank});
  if (fresh) {
    std::vector<Send> sends;
    add_sends(sends, from, to);
    place->second = traffic_.transfers().open_sends(std::move(sends), Relay::where_needed);
  }
  return traffic_.scaled_task(place->second, {Operation::send_recv, size});
}

}  // namespace rackcast
