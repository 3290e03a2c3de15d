#include "models/serving/links/serving_traffic.hpp"

#include "models/neighbours/shared_runs.hpp"
#include "topologies/routing/tier_loads.hpp"

namespace rackcast {

// An iteration's calls are brief beside a neighbour's, so all sizes of one demand are slowed alike.
Seconds ServingTraffic::time_among_neighbours(const Transfer& transfer) {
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

Seconds ServingTraffic::time(CommunicatorId id, const Call& call) {
  return time_among_neighbours(transfers_.make(id, call));
}

TransferLine ServingTraffic::line(CommunicatorId id, Call call, bool among_neighbours) {
  call.size = bulk;
  const Transfer transfer = transfers_.make(id, call);
  const Seconds latency = transfer.task.fixed.seconds();
  return {latency, ((among_neighbours ? time_among_neighbours(transfer) : transfer.alone) - latency) / bulk.value};
}

Task ServingTraffic::scaled_task(CommunicatorId id, const Call& call) {
  Call large = call;
  large.size = bulk;
  Task task = transfers_.make(id, large).task;
  task.bytes_per_flow *= call.size / bulk;
  return task;
}

Rhythm ServingTraffic::rhythm(std::span<const Total> totals, Seconds duration) {
  Rhythm pulses;
  for (const auto& [task, period] : totals) {
    if (task.demand == absent || !leaves_a_leaf(transfers_.allocation().links(), demand(task.demand))) continue;
    const Bytes bytes = task.bytes_per_flow * (period / duration);
    pulses.emplace_back(demand(task.demand), std::vector{Burst{{}, demand(task.demand).time_alone(bytes), bytes}},
                        period);
  }
  return pulses;
}

std::vector<TierLoad> ServingTraffic::tiers(std::span<const Total> totals, Seconds duration) {
  std::vector<Bytes> flows(transfers_.demands().size());
  for (const Total& total : totals) {
    if (total.task.demand != absent) flows[total.task.demand] += total.task.bytes_per_flow;
  }
  std::vector<TierLoad> loads = tier_loads(transfers_.allocation().links(), transfers_.demands(), flows, duration);
  if (around_ != nullptr) around_->add_loads(loads, transfers_.demands(), flows);
  return loads;
}

}  // namespace rackcast
