#include "models/dataflow/dataflow.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "topologies/allocation/allocation.hpp"

namespace rackcast {
namespace {

// Beyond this the bounded run no longer holds the mean latency to 3%.
constexpr double highest_settled_load = 0.95;

std::size_t binding_step(const QueueNetwork& queues) {
  const auto pressure = [&](const QueueStep& step) {
    const Seconds own = step.item_time() / static_cast<double>(step.servers);
    return std::pair(std::max(own, queues.station_time(step.station)).value, step.item_time().value);
  };
  return std::ranges::max_element(queues.steps, {}, pressure) - queues.steps.begin();
}

// Parameters are copied to every processor; state is shared out.
void check_stage_memory(const DataflowJob& job, const Cluster& cluster, DataflowResult& result) {
  std::map<const Node*, std::map<std::string, Bytes>> held;
  for (const DataflowStage& stage : job.stages) {
    const Node& node = stage_node(job, cluster, stage);
    const double processors = 1.0 * pool_cluster(job, cluster, stage.pool).nodes * node.gpus;
    Bytes& bytes = held[&node][stage.pool];
    const bool fitted = bytes <= node.gpu.memory;
    bytes += Bytes{stage.work.parameters * bytes_per_value(stage.work.precision)} + stage.state / processors;
    if (!fitted || bytes <= node.gpu.memory) continue;
    result.fits = false;
    result.warnings.push_back(fmt::format(
        "With the stage \"{}\", each {} of {} must hold {:.1f} GiB and has {:.1f}: the figures assume that it fits.",
        stage.name, node.gpu.name, stage.pool, bytes / gibibytes(1), node.gpu.memory / gibibytes(1)));
  }
}

void warn_of_dataflow(const DataflowJob& job, DataflowResult& result) {
  const double load = result.offered_items_per_s.value_or(0) / result.capacity_items_per_s;
  if (result.overloaded) {
    result.warnings.push_back(
        fmt::format("Overloaded: the arrivals are {:.3g} times what {} can serve, so the queue and the latency grow "
                    "without end.",
                    load, result.steps[result.binding].resource));
  } else if (load > highest_settled_load) {
    result.warnings.push_back(fmt::format(
        "At {:.1f}% of the capacity the queues settle slowly, so the latencies are rough and may be too low.",
        100 * load));
  }
  for (const auto& [pool, share] : result.busy_shares) {
    if (std::ranges::find(job.stages, pool, &DataflowStage::pool) != job.stages.end()) continue;
    result.warnings.push_back(fmt::format("No stage runs on the pool \"{}\", which is still paid for.", pool));
  }
}

DataflowResult run_route(const DataflowJob& job, const Cluster& cluster, const DataflowRoute& route,
                         const SimulationOptions& options) {
  const QueueNetwork& queues = route.queues;
  const double capacity = queues.capacity();
  DataflowResult result{.capacity_items_per_s = capacity, .binding = binding_step(queues)};
  result.offered_items_per_s = job.load_share ? *job.load_share * capacity : job.items_per_s;
  // Random arrivals at exactly the capacity already queue without end.
  result.overloaded = result.offered_items_per_s.value_or(0) >= capacity * (1 - 1e-9);
  result.items_per_s = std::min(capacity, result.offered_items_per_s.value_or(capacity));
  const bool saturated = result.overloaded || !result.offered_items_per_s;

  QueueRun run{.steps = std::vector<QueueRun::Step>(queues.steps.size())};
  if (!result.overloaded) {
    run = simulate_queues(queues, result.offered_items_per_s, options.seed);
    result.latency = run.latency;
  }
  result.busy_shares[std::string(default_pool)] = 0;
  for (const auto& entry : job.pools) result.busy_shares[entry.first] = 0;
  for (const Station& station : queues.stations) result.resources.push_back({station.name});
  for (std::size_t index = 0; index < queues.steps.size(); ++index) {
    const QueueStep& step = queues.steps[index];
    const QueueRun::Step& seen = run.steps[index];
    const DataflowStage& stage = job.stages[route.steps[index].stage];
    const auto servers = static_cast<double>(step.servers);
    const double busy = std::min(servers, saturated ? capacity * step.item_time().value : seen.busy_servers);
    DataflowResult::Resource& resource = result.resources[step.station];
    resource.utilization =
        std::min(1.0, resource.utilization + busy / static_cast<double>(queues.stations[step.station].servers));
    result.steps.push_back({stage.name, route.steps[index].kind, resource.name, route.steps[index].limit,
                            servers / step.item_time().value, busy / servers, saturated ? step.batch : seen.mean_batch,
                            seen.waiting, seen.service});
    if (route.steps[index].kind == StepKind::compute && &stage_node(job, cluster, stage) != &job.host) {
      result.busy_shares[stage.pool] = resource.utilization;
    }
  }
  check_stage_memory(job, cluster, result);
  warn_of_dataflow(job, result);
  return result;
}

}  // namespace

DataflowResult simulate_dataflow(const DataflowJob& job, const Cluster& cluster, const Storage& storage,
                                 const Profile& profile, const SimulationOptions& options) {
  return run_route(job, cluster, route_dataflow(job, cluster, nullptr, storage, profile, options.seed), options);
}

DataflowResult simulate_dataflow(const DataflowJob& job, const Allocation& allocation, const Storage& storage,
                                 const Profile& profile, const SimulationOptions& options) {
  const Cluster& cluster = allocation.cluster();
  return run_route(job, cluster, route_dataflow(job, cluster, &allocation, storage, profile, options.seed), options);
}

}  // namespace rackcast
