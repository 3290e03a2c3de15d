#include "models/collectives/transfers.hpp"

#include <algorithm>

#include "models/collectives/patterns.hpp"
#include "sim/random.hpp"

namespace rackcast {

Transfers::Transfers(const Allocation& allocation, const Tuner& tuner, std::uint64_t hash_seed)
    : tuner_(tuner), traffic_(allocation, hash_seed) {}

CommunicatorId Transfers::open(std::vector<Group> groups) {
  // Where groups straddle domains differently, the one that spans the most sets the pace and the algorithm.
  const auto span = [&](const Group& group) {
    return allocation().domain_of(group.back()) - allocation().domain_of(group.front());
  };
  const GroupShape shape = shape_of(allocation(), *std::ranges::max_element(groups, {}, span));
  communicators_.push_back({std::make_shared<const Members>(Members{.groups = std::move(groups)}), shape});
  return static_cast<CommunicatorId>(communicators_.size()) - 1;
}

CommunicatorId Transfers::open_sends(std::vector<Send> sends, Relay relay) {
  const auto switches = [&](const Send& send) {
    const bool local = allocation().domain_of(send.first) == allocation().domain_of(send.second);
    return local ? 0 : allocation().switches_between(send.first, send.second);
  };
  const Send farthest = *std::ranges::max_element(sends, {}, switches);
  GroupShape shape;
  if (farthest.first != farthest.second) shape = shape_of_send(allocation(), farthest.first, farthest.second);
  communicators_.push_back(
      {std::make_shared<const Members>(Members{.sends = std::move(sends), .relay = relay}), shape});
  return static_cast<CommunicatorId>(communicators_.size()) - 1;
}

Transfer Transfers::make(CommunicatorId id, const Call& call) {
  Communicator& communicator = communicators_[id];
  const CallMethod method = tuner_.choose(communicator.shape, call);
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
    for (const Group& group : members->groups) add_pattern(traffic, group, algorithm, pattern);
    for (const auto& [from, to] : members->sends) {
      const bool local = traffic.allocation().domain_of(from) == traffic.allocation().domain_of(to);
      traffic.send(from, to, Bytes{local ? pattern.local : pattern.network}, 1, members->relay);
    }
  };
  const auto id = static_cast<DemandId>(demands_.size());
  demands_.push_back(traffic_.demand_of(add, pattern.flows));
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
