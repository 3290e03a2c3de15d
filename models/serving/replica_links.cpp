#include "models/serving/replica_links.hpp"

#include <numeric>

#include "models/neighbours/shared_runs.hpp"
#include "topologies/routing/tier_loads.hpp"

namespace rackcast {
namespace {

// Above this, servers hand an all-reduce to NCCL.
constexpr Bytes largest_own_reduce = mebibytes(8);
constexpr Bytes bulk_buffer = mebibytes(256);
constexpr std::array<Operation, ReplicaLinks::use_count> replica_operations{
    Operation::all_reduce, Operation::all_gather, Operation::all_to_all, Operation::send_recv, Operation::send_recv};

}  // namespace

ReplicaLinks::ReplicaLinks(const ServingPlan& plan, bool one_rank_holds_cache, const Allocation& allocation,
                           const Tuner& tuner, Seconds reduce_latency, std::uint64_t hash_seed)
    : transfers_(allocation, tuner, hash_seed),
      replica_gpus_(plan.replica_gpus()),
      cache_stride_(one_rank_holds_cache ? plan.tensor : 1) {
  if (plan.tensor > 1) {
    std::vector<Group> groups(static_cast<std::size_t>(plan.replicas) * plan.pipeline, Group(plan.tensor));
    int first = 0;
    bool direct = true;
    for (Group& group : groups) {
      std::iota(group.begin(), group.end(), first);
      first += plan.tensor;
      direct = direct && allocation.domain_of(group.front()) == allocation.domain_of(group.back());
    }
    direct = direct && !shape_of(allocation, groups.front()).through_host;
    const CommunicatorId id = transfers_.open(std::move(groups));
    communicators_[reduce] = communicators_[gather] = communicators_[exchange] = id;
    if (direct) {
      // A reduce-scatter and an all-gather in one kernel: a ring's bytes without its steps.
      const Call ring{Operation::all_reduce, bulk_buffer, {Algorithm::ring, Protocol::simple}};
      own_reduce_ = Line{reduce_latency, line_of(id, ring).per_byte};
    }
  }
  if (plan.pipeline > 1) {
    std::vector<Send> sends;
    for (int gpu = 0; gpu < plan.gpus(); ++gpu) {
      if (gpu % plan.replica_gpus() + plan.tensor < plan.replica_gpus()) sends.emplace_back(gpu, gpu + plan.tensor);
    }
    communicators_[stage_send] = transfers_.open_sends(std::move(sends));
  }
  if (plan.prefill_replicas > 0) open_cache_sends(plan);
}

void ReplicaLinks::add_cache_sends(std::vector<Send>& sends, int sender, int receiver) const {
  for (int rank = 0; rank < replica_gpus_; rank += cache_stride_) {
    sends.emplace_back(sender * replica_gpus_ + rank, receiver * replica_gpus_ + rank);
  }
}

void ReplicaLinks::open_cache_sends(const ServingPlan& plan) {
  const int decoders = plan.replicas - plan.prefill_replicas;
  const auto sends_of = [&](int senders) {
    std::vector<Send> sends;
    for (int sender = 0; sender < senders; ++sender) {
      // The first and the last replica are the farthest apart.
      add_cache_sends(sends, sender, plan.replicas - 1 - sender % decoders);
    }
    return transfers_.open_sends(std::move(sends));
  };
  const Call call{Operation::send_recv, bulk_buffer};
  cache_alone_ = line_of(sends_of(1), call);
  communicators_[cache_send] = sends_of(plan.prefill_replicas);
  cache_together_ = line_of(*communicators_[cache_send], call);
}

ReplicaLinks::Line ReplicaLinks::line_of(CommunicatorId id, const Call& call) {
  const Transfer transfer = transfers_.make(id, call);
  const Seconds latency = transfer.task.fixed.seconds();
  return {latency, (transfer.alone - latency) / call.size.value};
}

void ReplicaLinks::share_with(const Neighbourhood& around) { around_ = &around; }

// An iteration's calls are brief beside a neighbour's, so all sizes of one demand are slowed alike.
Seconds ReplicaLinks::time_among_neighbours(const Transfer& transfer) {
  const Task& task = transfer.task;
  if (around_ == nullptr || task.demand == absent) return transfer.alone;
  const auto [place, fresh] = stretches_.try_emplace(task.demand, 1);
  if (const Demand& own = demand(task.demand); fresh && around_->meets(own)) {
    constexpr Seconds brief{100e-6};
    const Task probe{.bytes_per_flow = {brief / own.time_alone({1})}, .demand = 0};
    place->second = SharedRuns(around_, {&own, 1}).mean_time(probe, moments_of_a_transfer({})) / brief;
  }
  return transfer.alone + (transfer.alone - task.fixed.seconds()) * (place->second - 1);
}

Seconds ReplicaLinks::time(Use use, Bytes size) {
  if (!communicators_[use] || size.value <= 0) return {};
  const Seconds library = time_among_neighbours(transfers_.make(*communicators_[use], {replica_operations[use], size}));
  if (use != reduce || !own_reduce_ || size > largest_own_reduce) return library;
  return std::min(library, own_reduce_->latency + own_reduce_->per_byte * size.value);
}

Seconds ReplicaLinks::cache_time(Bytes size, double senders) const {
  return cache_alone_.latency + std::max(cache_alone_.per_byte, cache_together_.per_byte * senders) * size.value;
}

Task ReplicaLinks::cache_task(int sender, int receiver, Bytes size) {
  const auto [place, fresh] = bulk_cache_tasks_.try_emplace({sender, receiver});
  if (fresh) {
    std::vector<Send> sends;
    add_cache_sends(sends, sender, receiver);
    place->second = transfers_.make(transfers_.open_sends(std::move(sends)), {Operation::send_recv, bulk_buffer}).task;
  }
  Task task = place->second;
  task.bytes_per_flow *= size / bulk_buffer;
  return task;
}

Task ReplicaLinks::total_of(int use, const Moved& moved) {
  if (!communicators_[use] || moved[use].value <= 0) return {};
  Task task = transfers_.make(*communicators_[use], {replica_operations[use], bulk_buffer}).task;
  task.bytes_per_flow *= moved[use] / bulk_buffer;
  return task;
}

Rhythm ReplicaLinks::rhythm(const Moved& moved, Seconds duration, Seconds iteration, double caches) {
  Rhythm pulses;
  for (int use = 0; use < use_count; ++use) {
    const Task task = total_of(use, moved);
    if (task.demand == absent || !leaves_a_leaf(transfers_.allocation().links(), demand(task.demand))) continue;
    const Seconds period = use == cache_send ? duration / caches : iteration;
    const Bytes bytes = task.bytes_per_flow * (period / duration);
    pulses.emplace_back(demand(task.demand), std::vector{Burst{{}, demand(task.demand).time_alone(bytes), bytes}},
                        period);
  }
  return pulses;
}

std::vector<TierLoad> ReplicaLinks::tiers(const Moved& moved, Seconds duration) {
  std::vector<Bytes> flows;
  for (int use = 0; use < use_count; ++use) {
    const Task task = total_of(use, moved);
    if (task.demand == absent) continue;
    flows.resize(transfers_.demands().size());
    flows[task.demand] += task.bytes_per_flow;
  }
  flows.resize(transfers_.demands().size());
  std::vector<TierLoad> loads = tier_loads(transfers_.allocation().links(), transfers_.demands(), flows, duration);
  if (around_ != nullptr) around_->add_loads(loads, transfers_.demands(), flows);
  return loads;
}

}  // namespace rackcast
