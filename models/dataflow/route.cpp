#include "models/dataflow/route.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "models/collectives/transfers.hpp"
#include "models/dataflow/worker.hpp"
#include "sim/error.hpp"
#include "sim/median.hpp"

namespace rackcast {
namespace {

constexpr Seconds least_batch_time{1e-18};
// Estimates.
constexpr Seconds pcie_copy_latency = microseconds(5);
constexpr Seconds storage_read_latency = microseconds(100);

// What a pool's links carry with all of them at work.
struct PoolLinks {
  DataRate rate;
  Seconds latency;
};

// Times a call on the pool's link graph, under its typical hash. With no `sends`, it is an all-to-all.
PoolLinks measure_pool(const Allocation& allocation, const std::vector<Send>& sends, const Profile& profile,
                       std::uint64_t seed) {
  const Cluster& cluster = allocation.cluster();
  const Tuner tuner(cluster, profile);
  Group everyone(cluster.gpus());
  std::iota(everyone.begin(), everyone.end(), 0);
  const Call call{sends.empty() ? Operation::all_to_all : Operation::send_recv, gibibytes(1024)};
  std::vector<PoolLinks> draws;
  for (const std::uint64_t hash : hash_seeds(allocation, seed, cluster.gpus())) {
    Transfers transfers(allocation, tuner, hash);
    const Transfer transfer =
        transfers.make(sends.empty() ? transfers.open({everyone}) : transfers.open_sends(sends), call);
    draws.push_back({call.size * cluster.gpus() / transfer.alone, transfer.task.fixed.seconds()});
  }
  return middle_of(std::move(draws), &PoolLinks::rate);
}

// Traffic to or from elsewhere is as hard on a pool's fabric as traffic between its two halves. A pool of one
// node, or of racks, cannot send that way by itself, so a stand-in of separate nodes is measured in place of `given`.
PoolLinks measure_uplinks(Cluster cluster, const Allocation* given, const Profile& profile, std::uint64_t seed) {
  const int gpus = cluster.gpus();
  const bool as_given = given != nullptr && cluster.nodes > 1 && cluster.node.local_gpus() == cluster.node.gpus;
  cluster.node.scale_up.domain = std::min(cluster.node.scale_up.domain, cluster.node.gpus);
  if (cluster.nodes == 1) {
    cluster.nodes = 2;
    cluster.fabric = {.technology = cluster.fabric.technology};
  }
  std::vector<Send> sends;
  sends.reserve(cluster.gpus());
  for (int gpu = 0; gpu < cluster.gpus(); ++gpu) {
    sends.emplace_back(gpu, (gpu + cluster.nodes / 2 * cluster.node.gpus) % cluster.gpus());
  }
  PoolLinks links = measure_pool(as_given ? *given : alone_on(cluster, profile, seed), sends, profile, seed);
  links.rate *= static_cast<double>(gpus) / cluster.gpus();
  return links;
}

class RouteBuilder {
 public:
  RouteBuilder(const DataflowJob& job, const Cluster& cluster, const Allocation* allocation, const Storage& storage,
               const Profile& profile, std::uint64_t seed)
      : job_(job), cluster_(cluster), allocation_(allocation), storage_(storage), profile_(profile), seed_(seed) {}

  DataflowRoute build() && {
    for (index_ = 0; index_ < job_.stages.size(); ++index_) {
      bring_input();
      read_storage();
      shuffle();
      compute();
    }
    --index_;
    if (on_gpu(stage())) copy_over_pcie(stage(), "from", stage().output);
    return std::move(route_);
  }

 private:
  const DataflowStage& stage() const { return job_.stages[index_]; }
  const Cluster& pool(const DataflowStage& of) const { return pool_cluster(job_, cluster_, of.pool); }
  const Allocation* given_to(const DataflowStage& of) const { return of.pool == default_pool ? allocation_ : nullptr; }
  bool on_gpu(const DataflowStage& of) const { return !is_cpu(stage_node(job_, cluster_, of).gpu); }
  std::string key(std::string_view name) const { return fmt::format("workload.stages.{}.{}", index_, name); }

  void add_step(const Station& station, QueueStep step, StepKind kind, std::string limit = {}) {
    std::vector<Station>& stations = route_.queues.stations;
    step.station = std::ranges::find(stations, station.name, &Station::name) - stations.begin();
    if (step.station == stations.size()) stations.push_back(station);
    route_.queues.steps.push_back(std::move(step));
    route_.steps.push_back({index_, kind, std::move(limit)});
  }

  // `item_time` is with all of the station's links at work.
  void add_transfer(const Station& links, Seconds item_time, Seconds latency, int batch, StepKind kind) {
    if (item_time.value <= 0) return;
    const Seconds on_one = item_time * static_cast<double>(links.servers);
    add_step(links,
             {.servers = links.servers,
              .batch = static_cast<double>(batch),
              .batch_time = [on_one](double items) { return on_one * items; },
              .delay = latency},
             kind);
  }

  void copy_over_pcie(const DataflowStage& of, std::string_view way, Bytes size) {
    const Cluster& cluster = pool(of);
    add_transfer({fmt::format("the PCIe links {} the GPUs of {}", way, of.pool), cluster.gpus()},
                 host_copy_time(size, cluster, cluster.gpus()), pcie_copy_latency, of.batch, StepKind::pcie);
  }

  void cross_network(const DataflowStage& of, bool inwards) {
    if (stage().input.value <= 0) return;
    const Cluster& cluster = pool(of);
    if (cluster.node.nics == 0) {
      refuse(key("pool"), fmt::format("\"{}\"", stage().pool),
             fmt::format("its items cross the network, but the nodes of {} have no NICs", of.pool), "give them nics");
    }
    if (!uplinks_.contains(of.pool)) uplinks_[of.pool] = measure_uplinks(cluster, given_to(of), profile_, seed_);
    const PoolLinks& links = uplinks_[of.pool];
    add_transfer({fmt::format("the network {} {}", inwards ? "into" : "out of", of.pool),
                  std::int64_t{cluster.nodes} * cluster.node.nics},
                 stage().input / links.rate, inwards ? links.latency : Seconds{}, of.batch, StepKind::network);
  }

  // An item stays where it is between two stages on the same kind of processor of one pool.
  void bring_input() {
    const DataflowStage* before = index_ > 0 ? &job_.stages[index_ - 1] : nullptr;
    const bool same_pool = before != nullptr && before->pool == stage().pool;
    const bool stays = same_pool && on_gpu(*before) == on_gpu(stage());
    if (before != nullptr && !stays && on_gpu(*before)) copy_over_pcie(*before, "from", stage().input);
    if (before != nullptr && !same_pool) cross_network(*before, false);
    if (before != nullptr ? !same_pool : job_.source == DataflowSource::network) cross_network(stage(), true);
    if (on_gpu(stage()) && !stays) copy_over_pcie(stage(), "to", stage().input);
  }

  void read_storage() {
    const Cluster& cluster = pool(stage());
    const StorageRates rates = storage_rates(sized_storage(storage_, cluster), cluster.nodes);
    const Seconds time = std::max(stage().storage_bytes / rates.read, Seconds{stage().storage_reads / rates.iops});
    add_transfer({"the storage of " + stage().pool, cluster.nodes}, time, storage_read_latency, stage().batch,
                 StepKind::storage);
    if (on_gpu(stage())) copy_over_pcie(stage(), "to", stage().storage_bytes);
  }

  void shuffle() {
    const Cluster& cluster = pool(stage());
    if (stage().shuffled.value <= 0 || cluster.gpus() == 1) return;
    if (!exchanges_.contains(stage().pool)) {
      const Allocation* given = given_to(stage());
      exchanges_[stage().pool] =
          measure_pool(given != nullptr ? *given : alone_on(cluster, profile_, seed_), {}, profile_, seed_);
    }
    const PoolLinks& links = exchanges_[stage().pool];
    add_transfer({"the links within " + stage().pool, cluster.gpus()}, stage().shuffled / links.rate, links.latency,
                 stage().batch, StepKind::shuffle);
  }

  void compute() {
    const DataflowStage& own = stage();
    const Node& node = stage_node(job_, cluster_, own);
    if (own.work.matrix.value > 0 && !own.service_time && !own.items_per_s) {
      require_precision(node.gpu, own.work.precision, key("precision"));
    }
    const StageWorker worker(node.gpu, profile_);
    const char* noun = on_gpu(own) ? "GPUs" : (&node == &job_.host ? "host cores" : "cores");
    const Station station{fmt::format("the {} of {}", noun, own.pool),
                          std::int64_t{pool(own).nodes} * node.gpus * worker.per_processor()};
    if (own.workers > station.servers) {
      refuse(key("workers"), std::to_string(own.workers), fmt::format("{} are {}", station.name, station.servers),
             "use at most that many, or add nodes");
    }
    const StageWorker::BatchTime full = worker.time(own, own.batch);
    if (full.total() < least_batch_time) {
      refuse(fmt::format("workload.stages.{}", index_), "", "the stage does no work",
             "start from one of `rackcast catalog stages`, or give its work, its service_time or its items_per_s");
    }
    add_step(station,
             {.servers = own.workers > 0 ? own.workers : station.servers,
              .batch = static_cast<double>(own.batch),
              .batch_wait = own.batch_wait,
              .batch_time = [worker, &own](double items) { return worker.time(own, items).total(); },
              .service = own.service},
             StepKind::compute, full.limit());
  }

  const DataflowJob& job_;
  const Cluster& cluster_;
  const Allocation* allocation_;
  const Storage& storage_;
  const Profile& profile_;
  std::uint64_t seed_;
  std::size_t index_ = 0;
  std::map<std::string, PoolLinks> uplinks_, exchanges_;  // by pool
  DataflowRoute route_;
};

}  // namespace

const char* step_kind_name(StepKind kind) {
  constexpr std::array names{"compute", "pcie", "network", "shuffle", "storage"};
  return names.at(static_cast<std::size_t>(kind));
}

const Cluster& pool_cluster(const DataflowJob& job, const Cluster& cluster, const std::string& pool) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): callers pass the scenario's own cluster
  return pool == default_pool ? cluster : job.pools.at(pool).cluster;
}

const Node& stage_node(const DataflowJob& job, const Cluster& cluster, const DataflowStage& stage) {
  const Node& node = pool_cluster(job, cluster, stage.pool).node;
  return stage.site == StageSite::host && !is_cpu(node.gpu) ? job.host : node;
}

DataflowRoute route_dataflow(const DataflowJob& job, const Cluster& cluster, const Allocation* allocation,
                             const Storage& storage, const Profile& profile, std::uint64_t seed) {
  ensure(!job.stages.empty(), "a pipeline needs a stage");
  return RouteBuilder(job, cluster, allocation, storage, profile, seed).build();
}

}  // namespace rackcast
