#include "models/serving/links/replica_links.hpp"

#include <numeric>

#include "models/training/work/dispatch.hpp"

namespace rackcast {
namespace {

// Above this, servers hand an all-reduce to NCCL.
constexpr Bytes largest_own_reduce = mebibytes(8);
constexpr std::array<Operation, ReplicaLinks::use_count> replica_operations{
    Operation::all_reduce, Operation::all_gather, Operation::all_to_all, Operation::send_recv};

}  // namespace

ReplicaLinks::ReplicaLinks(const Deployment& deployment, const std::vector<int>& firsts, ServingTraffic& traffic,
                           const ServerParameters& server)
    : traffic_(traffic), dispatch_latency_(server.dispatch_latency), dispatch_share_(server.dispatch_share) {
  const ServingPlan& plan = deployment.plan;
  const Allocation& allocation = traffic.transfers().allocation();
  std::vector<Group> groups;
  std::vector<Send> sends;
  int domains = 1;
  for (const int first : firsts) {
    for (int stage = 0; stage < plan.pipeline; ++stage) {
      Group& group = groups.emplace_back(plan.tensor);
      std::iota(group.begin(), group.end(), first + stage * plan.tensor);
      domains = std::max(domains, allocation.domain_of(group.back()) - allocation.domain_of(group.front()) + 1);
      if (stage + 1 == plan.pipeline) continue;
      for (const int gpu : group) sends.emplace_back(gpu, gpu + plan.tensor);
    }
  }
  if (plan.tensor > 1) {
    const bool direct = domains == 1 && !shape_of(allocation, groups.front()).through_host;
    const CommunicatorId id = traffic.transfers().open(std::move(groups));
    communicators_[reduce] = communicators_[gather] = communicators_[exchange] = id;
    if (deployment.attention_ranks > 1) {
      open_dispatch(deployment, domains);
    } else if (direct) {
      // A reduce-scatter and an all-gather in one kernel: a ring's bytes without its steps.
      const Call ring{Operation::all_reduce, {}, {Algorithm::ring, Protocol::simple}};
      own_reduce_ = TransferLine{server.reduce_latency, traffic.line(id, ring).per_byte};
    }
  }
  if (!sends.empty()) communicators_[stage_send] = traffic.transfers().open_sends(std::move(sends));
}

void ReplicaLinks::open_dispatch(const Deployment& deployment, double domains) {
  const ServingPlan& plan = deployment.plan;
  if (plan.expert < plan.tensor) {
    gathered_ranks_ = plan.tensor;
    direct_per_byte_ = traffic_.line(*communicators_[gather], {Operation::all_gather}, true).per_byte * plan.tensor;
    return;
  }
  rank_copies_ = training::parts_visited(deployment.routed, plan.expert);
  if (domains > 1) remote_share_ = std::min(1.0, training::parts_visited(deployment.routed, domains) / rank_copies_);
  // Over the fabric, each expert's copy is written straight into that expert's buffer.
  const double copies = domains > 1 ? deployment.routed.active : rank_copies_;
  direct_per_byte_ = traffic_.line(*communicators_[exchange], {Operation::all_to_all}, true).per_byte * copies;
}

Call ReplicaLinks::call_of(Use use, Bytes size) const {
  return {replica_operations[use], size, {}, use == exchange ? remote_share_ : 1};
}

Seconds ReplicaLinks::time(Use use, Bytes size) {
  if (!communicators_[use] || size.value <= 0) return {};
  const Seconds library = traffic_.time(*communicators_[use], call_of(use, size));
  if (use != reduce || !own_reduce_ || size > largest_own_reduce) return library;
  return std::min(library, own_reduce_->latency + own_reduce_->per_byte * size.value);
}

// Large batches go by the two-stage kernels, which send a token once to each domain and forward it there.
Seconds ReplicaLinks::dispatch_time(Bytes size) {
  const Seconds direct = direct_per_byte_ * size.value;
  const Seconds on_links = remote_share_ < 1 ? std::min(direct, time(exchange, size * rank_copies_)) : direct;
  return dispatch_latency_ + on_links / dispatch_share_;
}

void ReplicaLinks::add_dispatch(Moved& moved, Bytes size) const {
  moved[gather] += size * gathered_ranks_;
  moved[exchange] += size * rank_copies_;
}

void ReplicaLinks::add_totals(std::vector<ServingTraffic::Total>& totals, const Moved& moved, Seconds iteration) {
  for (const Use use : {reduce, gather, exchange, stage_send}) {
    if (!communicators_[use] || moved[use].value <= 0) continue;
    totals.push_back({traffic_.scaled_task(*communicators_[use], call_of(use, moved[use])), iteration});
  }
}

}  // namespace rackcast
