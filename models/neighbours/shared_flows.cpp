#include "models/neighbours/shared_flows.hpp"

#include <utility>
#include <vector>

#include "models/collectives/transfers.hpp"
#include "models/neighbours/neighbourhood.hpp"

namespace rackcast {
namespace {

void add_moment(FlowsResult& mean, const FlowsResult& one, double weight) {
  mean.finish += one.finish * weight;
  mean.fastest += one.fastest * weight;
  mean.slowest += one.slowest * weight;
  for (std::size_t index = 0; index < one.flows.size(); ++index) {
    mean.flows[index].time += one.flows[index].time * weight;
    mean.flows[index].fair_time += one.flows[index].fair_time * weight;
  }
}

FlowsResult flows_among(const FlowsJob& job, const SimulationOptions& options) {
  const Neighbourhood& around = *options.neighbours;
  const int moments = options.network == NetworkChoice::rates ? 16 : 4;
  const Seconds alone =
      simulate_flows(job, *around.nodes(), {.seed = options.seed, .network = NetworkChoice::rates}).finish;
  FlowsResult mean{.flows = std::vector<FlowFinish>(job.flows.size())};
  for (int index = 0; index < moments; ++index) {
    FlowsResult one = simulate_flows(job, *around.nodes(), options, around.surroundings({}, {index, moments}, alone));
    add_moment(mean, one, 1.0 / moments);
    mean.tiers = std::move(one.tiers);
    mean.warnings = std::move(one.warnings);
  }
  return mean;
}

}  // namespace

FlowsResult simulate_shared_flows(const FlowsJob& job, const SimulationOptions& options) {
  const Allocation& allocation = *options.neighbours->nodes();
  std::vector<std::vector<Demand>> by_hash;
  bool met = false;
  for (const std::uint64_t hash : hash_seeds(allocation, options.seed, allocation.cluster().gpus())) {
    met = neighbours_met(options, by_hash.emplace_back(flow_demands(job, allocation, hash))) != nullptr || met;
  }
  FlowsResult result = met ? flows_among(job, options) : simulate_flows(job, allocation, options);
  std::vector<Bytes> sizes;
  std::vector<std::vector<Burst>> bursts;
  for (std::size_t index = 0; index < job.flows.size(); ++index) {
    sizes.push_back(job.flows[index].size);
    bursts.push_back({{{}, result.flows[index].time, sizes.back()}});
  }
  for (const std::vector<Demand>& demands : by_hash) options.neighbours->add_loads(result.tiers, demands, sizes);
  if (options.rhythm)
    *options.rhythm = rhythm_of(allocation.links(), by_hash.front(), std::move(bursts), result.finish);
  return result;
}

}  // namespace rackcast
