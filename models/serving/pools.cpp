#include "models/serving/pools.hpp"

#include <fmt/core.h>

#include "sim/error.hpp"
#include "sim/median.hpp"

namespace rackcast {
namespace {

// A sagging clock slows the arithmetic, and leaves the memory as it is.
Gpu slowed_gpu(const Cluster& cluster) {
  Gpu gpu = cluster.node.gpu;
  gpu.scale_arithmetic(cluster.stragglers.clock_speed);
  return gpu;
}

void check_pools(const ServingJob& job, const ServingPlan& plan) {
  if (plan.prefill_replicas >= plan.replicas) {
    refuse("workload.plan.prefill_replicas", std::to_string(plan.prefill_replicas),
           fmt::format("it leaves none of the {} replicas to decode", plan.replicas), "use fewer, or more replicas");
  }
  const auto gpus_of = [](const ServingPlan& pool) { return 1.0 * pool.tensor * pool.pipeline * pool.replicas; };
  const double prefill = gpus_of(plan.prefill_pool());
  const double decoding = gpus_of(plan.decoding_pool());
  if (prefill == 0 || prefill + decoding <= job.gpus) return;
  refuse("workload.plan", "",
         fmt::format("its pools take {:.0f} GPUs, {:.0f} for prompts and {:.0f} for decoding, and the job has {}",
                     prefill + decoding, prefill, decoding, job.gpus),
         "use a smaller plan or more GPUs");
}

Seconds bulk_time(Pools& pools) {
  const Bytes bulk = mebibytes(64);
  Seconds time = pools.caches ? pools.caches->time(bulk, 1) : Seconds{};
  for (Pool* pool : {pools.decoding.get(), pools.prefill.get()}) {
    if (pool == nullptr) continue;
    ReplicaLinks& links = pool->links;
    time += pool->deployment.attention_ranks > 1 ? links.dispatch_time(bulk) : links.time(ReplicaLinks::reduce, bulk);
    time += links.time(ReplicaLinks::stage_send, bulk);
  }
  return time;
}

}  // namespace

ServingHardware::ServingHardware(const ServingJob& job, const Allocation& nodes, const Profile& profile,
                                 const Surroundings& others)
    : allocation(nodes),
      surroundings(others),
      tuner(nodes.cluster(), profile),
      operators(slowed_gpu(nodes.cluster()), profile),
      server(server_parameters(profile, job.software, nodes.cluster().node.gpu)),
      decoding(decoding_parameters(profile)) {}

Pool::Pool(const ServingJob& job, Deployment laid_out, const std::vector<int>& firsts, ServingTraffic& traffic,
           const ServingHardware& hardware, bool exact)
    : deployment(std::move(laid_out)),
      links(deployment, firsts, traffic, hardware.server),
      model(job, deployment, hardware.operators, hardware.server, hardware.decoding, links, exact) {}

Pools::Pools(const ServingHardware& hardware, const SimulationOptions& options, std::uint64_t hash_seed)
    : traffic(hardware.allocation, hardware.tuner, hash_seed, options.neighbours.get()) {}

std::unique_ptr<Pools> open_pools(const ServingJob& job, const ServingPlan& plan, const ServingHardware& hardware,
                                  const SimulationOptions& options) {
  check_pools(job, plan);
  const Cluster& cluster = hardware.allocation.cluster();
  const Deployment decoding = deploy(job, plan.decoding_pool(), cluster);
  ServingPlan settled = plan;
  settled.may_split = false;
  settled.data_parallel_attention = decoding.plan.data_parallel_attention;
  std::optional<Deployment> prefill;
  if (plan.split()) prefill = deploy(job, settled.prefill_pool(), cluster, PoolRole::prefill);
  if (prefill && settled.prefill) settled.prefill->data_parallel_attention = prefill->plan.data_parallel_attention;
  const ReplicaPlaces places = place_replicas(plan, hardware.allocation);

  std::vector<std::pair<Seconds, std::unique_ptr<Pools>>> draws;
  const std::vector<std::uint64_t> hashes = hash_seeds(hardware.allocation, options.seed, plan.gpus());
  for (const std::uint64_t hash : hashes) {
    auto pools = std::make_unique<Pools>(hardware, options, hash);
    ServingTraffic& traffic = pools->traffic;
    pools->plan = settled;
    pools->decoding = std::make_unique<Pool>(job, decoding, places.decoding, traffic, hardware, options.every_rank);
    if (prefill) {
      pools->prefill = std::make_unique<Pool>(job, *prefill, places.prefill, traffic, hardware, options.every_rank);
      pools->caches =
          std::make_unique<CacheLinks>(pools->prefill->deployment, pools->decoding->deployment, places, traffic);
    }
    if (hashes.size() == 1) return pools;
    const Seconds time = bulk_time(*pools);
    draws.emplace_back(time, std::move(pools));
  }
  return middle_of(std::move(draws), [](const auto& draw) { return draw.first; }).second;
}

}  // namespace rackcast
