#include "models/collectives/transfers.hpp"

#include <algorithm>

#include "models/collectives/patterns.hpp"
#include "sim/random.hpp"

namespace rackcast {

Transfers::Transfers(const Allocation& allocation, const Tuner& tuner, std::uint64_t hash_seed)
    : hash_seed_(hash_seed) {
  add_kind(allocation, tuner);
}

int Transfers::add_kind(const Allocation& allocation, const Tuner& tuner) {
  kinds_.push_back({tuner, Traffic(allocation, hash_seed_)});
  return static_cast<int>(kinds_.size()) - 1;
}

CommunicatorId Transfers::open(std::vector<Group> groups, int kind) {
  const Allocation& nodes = kinds_[kind].traffic.allocation();
  // Where groups straddle sites or domains differently, the one that spans the most sets the pace and the algorithm.
  const auto span = [&](const Group& group) {
    return std::pair(nodes.site_of(group.back()) != nodes.site_of(group.front()),
                     nodes.domain_of(group.back()) - nodes.domain_of(group.front()));
  };
  const GroupShape shape = shape_of(nodes, *std::ranges::max_element(groups, {}, span));
  communicators_.push_back({std::make_shared<const Members>(Members{.groups = std::move(groups)}), shape, kind});
  return static_cast<CommunicatorId>(communicators_.size()) - 1;
}

CommunicatorId Transfers::open_sends(std::vector<Send> sends, Relay relay) {
  return open_sends(std::move(sends), 0, 0, relay);
}

CommunicatorId Transfers::open_sends(std::vector<Send> sends, int from_kind, int to_kind, Relay relay) {
  const Allocation& nodes = kinds_[from_kind].traffic.allocation();
  const Allocation* receiver = to_kind == from_kind ? nullptr : &kinds_[to_kind].traffic.allocation();
  const auto distance = [&](const Send& send) {
    if (receiver != nullptr) {
      const GroupShape between = shape_of_send(nodes, send.first, *receiver, send.second);
      return std::pair(between.site_crossings > 0, static_cast<int>(between.switches));
    }
    if (nodes.domain_of(send.first) == nodes.domain_of(send.second)) return std::pair(false, 0);
    return std::pair(nodes.site_of(send.first) != nodes.site_of(send.second),
                     nodes.switches_between(send.first, send.second));
  };
  const Send farthest = *std::ranges::max_element(sends, {}, distance);
  GroupShape shape;
  if (receiver != nullptr) {
    shape = shape_of_send(nodes, farthest.first, *receiver, farthest.second);
  } else if (farthest.first != farthest.second) {
    shape = shape_of_send(nodes, farthest.first, farthest.second);
  }
  communicators_.push_back(
      {std::make_shared<const Members>(Members{.sends = std::move(sends), .relay = relay, .receiver = receiver}), shape,
       from_kind});
  return static_cast<CommunicatorId>(communicators_.size()) - 1;
}

Transfer Transfers::make(CommunicatorId id, const Call& call) {
  Communicator& communicator = communicators_[id];
  const CallMethod method = kinds_[communicator.kind].tuner.choose(communicator.shape, call);
  const Seconds empty = method.time({});
  Transfer transfer{{Time::from(empty)}, empty, method.algorithm, method.protocol, method.pattern.flows};
  if (method.volume.value <= 0) return transfer;

  const Routed& routed = route(communicator, method);
  transfer.task.demand = routed.demand;
  transfer.task.bytes_per_flow = method.volume / method.pattern.flows;
  const Seconds on_links = routed.per_byte * transfer.task.bytes_per_flow.value;
  transfer.alone = method.time(on_links);
  transfer.task.fixed = Time::from(transfer.alone - on_links);
  return transfer;
}

const Transfers::Routed& Transfers::route(Communicator& communicator, const CallMethod& method) {
  const Pattern& pattern = method.pattern;
  for (const Routed& routed : communicator.routed) {
    if (routed.algorithm == method.algorithm && routed.pattern == pattern) return routed;
  }
  const auto add = [members = communicator.members, algorithm = method.algorithm, pattern](Traffic& traffic) {
    for (const Group& group : members->groups) {
      add_pattern(traffic, group, algorithm, pattern, members->groups.size());
    }
    for (const auto& [from, to] : members->sends) {
      if (members->receiver != nullptr) {
        traffic.send_to(*members->receiver, from, to, Bytes{pattern.network});
        continue;
      }
      const bool local = traffic.allocation().domain_of(from) == traffic.allocation().domain_of(to);
      traffic.send(from, to, Bytes{local ? pattern.local : pattern.network}, 1, members->relay);
    }
  };
  const auto id = static_cast<DemandId>(demands_.size());
  demands_.push_back(kinds_[communicator.kind].traffic.demand_of(add, pattern.flows));
  return communicator.routed.emplace_back(Routed{method.algorithm, pattern, id, demands_.back().time_alone({1})});
}

std::vector<std::uint64_t> hash_seeds(const Allocation& allocation, std::uint64_t seed, int job_gpus) {
  int count = 1;
  if (allocation.hashes_flows() && job_gpus <= 32'768) count = job_gpus <= 4'096 ? 5 : 3;
  std::vector<std::uint64_t> seeds(count);
  for (int draw = 0; draw < count; ++draw) seeds[draw] = mix(seed, draw);
  return seeds;
}

}  // namespace rackcast
