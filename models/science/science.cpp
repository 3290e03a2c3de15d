#include "models/science/science.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/collectives/transfers.hpp"
#include "models/flows/chosen_network.hpp"
#include "models/neighbours/shared_runs.hpp"
#include "models/science/code.hpp"
#include "topologies/routing/tier_loads.hpp"

namespace rackcast {
namespace {

using science::Code;
using science::RankSpeeds;
using science::StepCost;

// Neighbours see a route's transfers of one round as at most this many.
constexpr double most_bursts = 32;

std::unique_ptr<Code> make_code(const ScienceJob& job, const Node& node) {
  if (job.code == ScienceCode::hpl) return science::make_hpl(job, node);
  return job.code == ScienceCode::hpcg ? science::make_hpcg(job, node) : science::make_solver(job, node);
}

LinkTimes latencies_of(const Allocation& nodes, int ranks, const Profile& profile) {
  const Cluster& cluster = nodes.cluster();
  const Technology& technology = cluster.fabric.technology;
  const Seconds local = gpu_parameters(profile, cluster.node.gpu).hop_latency;
  LinkTimes links{.local_hop = local, .longest_hop = local};
  if (nodes.domain_of(0) == nodes.domain_of(ranks - 1)) return links;
  // Every rank waits for the longest path, which one of a few far ranks stands for.
  int switches = 0;
  for (const int far : {ranks - 1, ranks / 2, ranks / 3}) {
    if (nodes.domain_of(far) != nodes.domain_of(0)) switches = std::max(switches, nodes.switches_between(0, far));
  }
  links.longest_hop = network_parameters(profile, cluster).latency + technology.switch_latency * switches +
                      technology.cable_latency * (switches + 1);
  links.switches_reduce = cluster.fabric.in_network_reduction;
  for (int gpu = 0; cluster.fabric.sites && gpu < ranks; gpu += cluster.node.gpus) {
    if (nodes.site_of(gpu) != nodes.site_of(0)) links.site_hop = cluster.fabric.sites->latency;
  }
  return links;
}

// The code's routes under each hash, with the links to themselves.
struct RoutedCode {
  RoutedCode(const Code& code, const Allocation& nodes, const Profile& profile, std::uint64_t seed) {
    const int ranks = code.layout().ranks;
    const std::vector<science::Route> routes = code.routes();
    for (const std::uint64_t hash : hash_seeds(nodes, seed, ranks)) {
      Traffic traffic(nodes, hash);
      demands.emplace_back();
      links.push_back(latencies_of(nodes, ranks, profile));
      for (const science::Route& route : routes) {
        demands.back().push_back(traffic.demand_of(route, 1));
        links.back().per_byte.push_back(demands.back().back().time_alone({1}));
      }
    }
  }

  std::vector<std::vector<Demand>> demands;
  std::vector<LinkTimes> links;
};

// Times a mean transfer of each route in the engine, where neighbours or queues may slow it.
void time_in_surroundings(LinkTimes& links, const StepCost& alone, std::span<const Demand> demands,
                          const Neighbourhood* around, const Surroundings& network) {
  SharedRuns runs(around, demands, network);
  for (std::size_t route = 0; route < demands.size(); ++route) {
    const StepCost::Use& use = alone.routes[route];
    if (use.bytes.value == 0 || demands[route].loads.empty()) continue;
    // The engine counts in nanoseconds, so a transfer of a few bytes stands as a longer one.
    const Bytes size = std::max(use.bytes / use.transfers, Bytes{microseconds(1) / links.per_byte[route]});
    const Task task{.bytes_per_flow = size, .demand = static_cast<DemandId>(route)};
    links.per_byte[route] = runs.mean_time(task, around != nullptr ? moments_of_a_transfer(network) : 1) / size.value;
  }
}

// Each route's transfers come evenly through a round, and the routes follow one another.
Rhythm science_rhythm(const StepCost& cost, const LinkTimes& links, std::span<const Demand> demands,
                      const Allocation& nodes) {
  const Seconds period = cost.total() / cost.rounds;
  std::vector<std::vector<Burst>> bursts(demands.size());
  Seconds offset;
  for (std::size_t route = 0; route < demands.size(); ++route) {
    const StepCost::Use& use = cost.routes[route];
    if (use.bytes.value == 0) continue;
    const auto count = static_cast<int>(std::clamp(std::round(use.transfers / cost.rounds), 1.0, most_bursts));
    const Bytes size = use.bytes / cost.rounds / count;
    const Seconds gap = period / count;
    const Seconds length = std::min(gap, links.per_byte[route] * size.value);
    for (int index = 0; index < count; ++index) {
      const Seconds start = gap * index + std::min(offset, gap - length);
      bursts[route].push_back({start, start + length, size});
    }
    offset += length;
  }
  return rhythm_of(nodes.links(), demands, std::move(bursts), period);
}

std::vector<std::string> layout_warnings(const ScienceJob& job, const ScienceLayout& layout) {
  const auto in_gibibytes = [](Bytes size) { return size / gibibytes(1); };
  std::vector<std::string> warnings;
  if (!layout.fits) {
    warnings.push_back(
        fmt::format("the problem needs {:.1f} GiB on each rank, which has {:.1f} GiB{}: shrink it, or add nodes",
                    in_gibibytes(layout.memory), in_gibibytes(layout.capacity),
                    layout.in_host.value > 0 ? " with its host's" : ""));
  } else if (layout.in_host.value > 0) {
    warnings.push_back(fmt::format("the matrix exceeds the GPUs' memory, so {:.1f} GiB for each is kept in its host's",
                                   in_gibibytes(layout.in_host)));
  }
  if (layout.ranks < job.gpus) {
    warnings.push_back(fmt::format("the process grid of {} x {} leaves {} of the {} processors idle",
                                   layout.process_grid[0], layout.process_grid[1], job.gpus - layout.ranks, job.gpus));
  }
  return warnings;
}

struct TimedCode {
  ScienceResult result;
  StepCost cost;  // under the median hash
  std::size_t hash = 0;
};

TimedCode time_code(const ScienceJob& job, const Code& code, const Gpu& gpu, const RankSpeeds& speeds,
                    const std::vector<LinkTimes>& by_hash) {
  std::vector<StepCost> costs;
  costs.reserve(by_hash.size());
  for (const LinkTimes& links : by_hash) costs.push_back(code.step(speeds, links));
  std::vector<std::size_t> order(costs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t hash) { return costs[hash].total(); });
  const std::size_t median = order[order.size() / 2];
  const StepCost& cost = costs[median];
  ScienceResult result{code.layout(), cost.total(), costs[order.front()].total(), costs[order.back()].total(),
                       cost.parts};
  std::erase_if(result.breakdown, [](const StepPart& part) { return part.time.value == 0; });
  const SolverPrecision benchmarks =
      job.code == ScienceCode::hpl ? SolverPrecision::fp64_matrix : SolverPrecision::fp64;
  result.peak =
      science::required_rate(gpu, job.code == ScienceCode::solver ? job.solver.precision : benchmarks) * job.gpus;
  result.busy_share = cost.busy / result.step_time * code.layout().ranks / job.gpus;
  result.warnings = layout_warnings(job, code.layout());
  return {std::move(result), cost, median};
}

}  // namespace

std::vector<LinkTimes> route_science(const ScienceJob& job, const Cluster& cluster, const Profile& profile,
                                     std::uint64_t seed) {
  const Allocation nodes = alone_on(cluster, profile, seed);
  return RoutedCode(*make_code(job, cluster.node), nodes, profile, seed).links;
}

ScienceResult time_science(const ScienceJob& job, const Cluster& cluster, const Profile& profile, std::uint64_t seed,
                           const std::vector<LinkTimes>& by_hash) {
  const std::unique_ptr<Code> code = make_code(job, cluster.node);
  return time_code(job, *code, cluster.node.gpu, RankSpeeds(cluster, code->layout().ranks, profile, seed), by_hash)
      .result;
}

ScienceResult simulate_science(const ScienceJob& job, const Cluster& cluster, const Profile& profile,
                               const SimulationOptions& options) {
  const std::unique_ptr<Code> code = make_code(job, cluster.node);
  const std::shared_ptr<const Allocation> nodes = nodes_for(cluster, profile, options);
  const RankSpeeds speeds(cluster, code->layout().ranks, profile, options.seed);
  const Surroundings network = on_chosen_network(*nodes, options);
  RoutedCode routed(*code, *nodes, profile, options.seed);
  for (std::size_t hash = 0; hash < routed.links.size(); ++hash) {
    const Neighbourhood* around = neighbours_met(options, routed.demands[hash]);
    if (around == nullptr && network.quiet()) continue;
    if (options.checkpoint) options.checkpoint();
    LinkTimes& links = routed.links[hash];
    time_in_surroundings(links, code->step(speeds, links), routed.demands[hash], around, network);
  }

  TimedCode timed = time_code(job, *code, cluster.node.gpu, speeds, routed.links);
  const std::vector<Demand>& demands = routed.demands[timed.hash];
  std::vector<Bytes> moved;
  moved.reserve(demands.size());
  for (const StepCost::Use& use : timed.cost.routes) moved.push_back(use.bytes);
  timed.result.tiers = tier_loads(nodes->links(), demands, moved, timed.result.step_time);
  if (options.neighbours) options.neighbours->add_loads(timed.result.tiers, demands, moved);
  if (options.rhythm != nullptr)
    *options.rhythm = science_rhythm(timed.cost, routed.links[timed.hash], demands, *nodes);
  return std::move(timed.result);
}

}  // namespace rackcast
