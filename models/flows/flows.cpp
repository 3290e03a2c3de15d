#include "models/flows/flows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <utility>

#include "models/collectives/transfers.hpp"
#include "models/flows/chosen_network.hpp"
#include "sim/error.hpp"
#include "sim/random.hpp"
#include "topologies/routing/tier_loads.hpp"
#include "topologies/routing/via.hpp"

namespace rackcast {
namespace {

class FlowRouter {
 public:
  FlowRouter(const Allocation& allocation, std::uint64_t hash_seed)
      : allocation_(allocation),
        hash_seed_(hash_seed + allocation.hash_offset()),
        router_(allocation.hardware(), hash_seed_),
        via_(allocation.hardware().fabric_of(allocation.group())) {
    router_.list_into(listed_, 1);
  }

  // Its queue pairs, for one byte.
  std::vector<Flow> route(const BareFlow& flow, std::size_t index) {
    const Cluster& cluster = allocation_.cluster();
    const int nics = cluster.node.nics;
    const int planes = cluster.fabric.topology == Topology::rail_only ? nics : cluster.fabric.planes;
    if (flow.from % nics % planes != flow.to % nics % planes) {
      refuse(fmt::format("workload.flows.{}.to", index), std::to_string(flow.to),
             fmt::format("no switch joins it to NIC {}", flow.from), "choose two NICs on the same rail or plane");
    }
    router_.cross_fabric(allocation_.place_of_nic(flow.from / nics, flow.from % nics),
                         allocation_.place_of_nic(flow.to / nics, flow.to % nics), 1, 1, mix(index, 0xf10));
    std::vector<Flow> pairs = std::exchange(listed_, {});
    if (flow.via.empty()) return pairs;
    return {pinned(flow, index, pairs.front())};
  }

 private:
  Flow pinned(const BareFlow& flow, std::size_t index, const Flow& routed) {
    const auto& switches = allocation_.cluster().fabric.custom.switches;
    const auto via = std::ranges::find(switches, flow.via, &CustomFabric::Switch::name) - switches.begin();
    const int nics = allocation_.cluster().node.nics;
    const auto leaf = [&](int nic) { return allocation_.port(nic / nics, nic % nics).leaf; };
    const auto between = via_.path(leaf(flow.from), static_cast<int>(via), leaf(flow.to), mix(hash_seed_, index));
    if (!between) {
      refuse(fmt::format("workload.flows.{}.via", index), flow.via,
             fmt::format("no shortest path from NIC {} to NIC {} passes this switch", flow.from, flow.to),
             "name a switch between their leaves, or leave the key out");
    }
    const Links& links = allocation_.links();
    const auto whole = [&](LinkId link) { return LinkLoad{link, links.seconds_per_byte(link)}; };
    Flow one{routed.from, routed.to, 1, {whole(routed.path.front().link)}};
    for (const LinkId link : *between) one.path.push_back(whole(link));
    one.path.push_back(whole(routed.path.back().link));
    return one;
  }

  const Allocation& allocation_;
  std::uint64_t hash_seed_;
  std::vector<Flow> listed_;
  Router router_;
  ViaRouter via_;
};

Seconds flow_latency(const BareFlow& flow, const Allocation& allocation) {
  const int nics = allocation.cluster().node.nics;
  const int switches = allocation.hardware()
                           .fabric_of(allocation.group())
                           .switches_between(allocation.port(flow.from / nics, flow.from % nics).leaf,
                                             allocation.port(flow.to / nics, flow.to % nics).leaf);
  const Technology& technology = allocation.cluster().fabric.technology;
  const auto site = [&](int nic) { return allocation.site_of(nic / nics * allocation.cluster().node.gpus); };
  const std::optional<Sites>& sites = allocation.cluster().fabric.sites;
  return technology.switch_latency * switches + technology.cable_latency * (switches + 1) +
         (sites && site(flow.from) != site(flow.to) ? sites->latency : Seconds{});
}

std::vector<Seconds> finish_times(const FlowsJob& job, const Allocation& allocation, std::vector<Demand> demands,
                                  const Surroundings& surroundings) {
  std::vector<Seconds> times;
  for (std::size_t index = 0; index < demands.size(); ++index) {
    times.push_back(flow_latency(job.flows[index], allocation));
    // To rates, a window a round trip is one more link, which the flow has to itself.
    if (job.window && !surroundings.network && times.back().value > 0) {
      const LinkId own_link = allocation.links().size() + static_cast<LinkId>(index);
      demands[index].loads.push_back({own_link, 2 * times.back().value / job.window->value});
    }
  }
  Simulation simulation(surroundings);
  const DemandRange range = simulation.borrow_demands(demands);
  int left = range.count;
  for (int index = 0; index < range.count; ++index) {
    simulation.start({.bytes_per_flow = job.flows[index].size, .demand = range.first + index}, [&, index] {
      times[index] += simulation.now().seconds();
      if (--left == 0) simulation.stop();
    });
  }
  simulation.run();
  return times;
}

// Rates miss what pauses do to others, where flows overfill a link with more than its switch will hold.
void warn_of_unseen_pauses(const FlowsJob& job, const Allocation& allocation, std::span<const Demand> demands,
                           std::vector<std::string>& warnings) {
  const Fabric& fabric = allocation.cluster().fabric;
  if (fabric.flow_control != FlowControl::pause || fabric.sites) return;
  std::map<int, double> pairs_of_nic;
  for (const BareFlow& flow : job.flows) ++pairs_of_nic[flow.from];
  struct Offered {
    double load = 0;
    Bytes in_flight;
  };
  std::map<LinkId, Offered> offered;
  for (std::size_t index = 0; index < demands.size(); ++index) {
    const BareFlow& flow = job.flows[index];
    const DataRate rate = allocation.nic_rate() / pairs_of_nic[flow.from];
    for (const auto& [link, seconds_per_byte] : demands[index].loads) {
      offered[link].load += rate.value * seconds_per_byte;
      offered[link].in_flight += std::min(flow.size, job.window.value_or(flow.size));
    }
  }
  bool incast = false, collision = false;
  for (const auto& [link, sum] : offered) {
    if (sum.load < 1.01 || sum.in_flight < fabric.pause_threshold * 2) continue;
    (allocation.links().tier(link) == Tier::node_leaf ? incast : collision) = true;
  }
  if (!incast && !collision) return;
  warnings.push_back(
      fmt::format("{} on a fabric that pauses. The rates model leaves out the pauses, so flows beside {} may be {} "
                  "than shown: use --network queues.",
                  incast ? "Flows overfill a NIC's link (an incast)" : "Flows overfill a link between switches",
                  incast ? "the incast" : "them", incast ? "several times slower" : "tens of percent slower"));
}

}  // namespace

std::vector<Demand> flow_demands(const FlowsJob& job, const Allocation& allocation, std::uint64_t hash_seed) {
  FlowRouter router(allocation, hash_seed);
  std::vector<Demand> demands;
  demands.reserve(job.flows.size());
  for (std::size_t index = 0; index < job.flows.size(); ++index) {
    std::vector<Flow> pairs = router.route(job.flows[index], index);
    std::map<LinkId, double> sums;
    for (const Flow& pair : pairs) {
      for (const LinkLoad& load : pair.path) sums[load.link] += load.seconds_per_byte;
    }
    Demand& demand = demands.emplace_back();
    for (const auto& [link, load] : sums) demand.loads.push_back({link, load});
    demand.list_flows = [pairs = std::move(pairs)] { return pairs; };
    demand.window = job.window.value_or(Bytes{std::numeric_limits<double>::infinity()});
  }
  return demands;
}

FlowsResult simulate_flows(const FlowsJob& job, const Cluster& cluster, const SimulationOptions& options) {
  // Without NCCL, a NIC gives its whole payload rate.
  return simulate_flows(job, Allocation(cluster, LinkEfficiency{}, options.seed), options);
}

FlowsResult simulate_flows(const FlowsJob& job, const Allocation& allocation, const SimulationOptions& options,
                           const Surroundings& surroundings) {
  const bool on_rates = options.network == NetworkChoice::rates ||
                        (options.network == NetworkChoice::usual && allocation.cluster().fabric.sites);
  SimulationOptions unlogged = options;
  unlogged.pauses = nullptr;
  const auto network = [&](const SimulationOptions& chosen) {
    return on_rates ? surroundings : on_queues(allocation, chosen, surroundings);
  };
  std::vector<std::uint64_t> hashes = hash_seeds(allocation, options.seed, allocation.cluster().gpus());
  if (std::ranges::none_of(job.flows, [](const BareFlow& flow) { return flow.via.empty(); })) hashes.resize(1);

  FlowsResult result;
  if (hashes.size() > 1) {
    std::multimap<Seconds, std::uint64_t> by_finish;
    for (const std::uint64_t hash : hashes) {
      by_finish.emplace(
          std::ranges::max(finish_times(job, allocation, flow_demands(job, allocation, hash), network(unlogged))),
          hash);
    }
    result.fastest = by_finish.begin()->first;
    result.slowest = by_finish.rbegin()->first;
    hashes = {std::next(by_finish.begin(), std::ssize(by_finish) / 2)->second};
  }
  const std::vector<Demand> demands = flow_demands(job, allocation, hashes.front());
  const std::vector<Seconds> times = finish_times(job, allocation, demands, network(options));
  const std::vector<Seconds> fair = on_rates ? times : finish_times(job, allocation, demands, surroundings);
  result.finish = std::ranges::max(times);
  if (result.slowest.value == 0) result.fastest = result.slowest = result.finish;
  std::vector<Bytes> sizes;
  for (std::size_t index = 0; index < times.size(); ++index) {
    result.flows.push_back({times[index], fair[index]});
    sizes.push_back(job.flows[index].size);
  }
  result.tiers = tier_loads(allocation.links(), demands, sizes, result.finish);
  if (on_rates) warn_of_unseen_pauses(job, allocation, demands, result.warnings);
  return result;
}

}  // namespace rackcast
