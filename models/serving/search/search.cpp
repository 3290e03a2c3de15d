#include <fmt/core.h>

#include <optional>
#include <tuple>

#include "models/serving/search/shapes.hpp"
#include "models/serving/search/splits.hpp"
#include "models/serving/service.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// Pairs of pools that are simulated, beside one for each deployment that is asked for.
constexpr std::size_t spare_splits = 3;
constexpr int most_ratio_steps = 3;
// How far a simulation may exceed the steady flow of mean requests.
constexpr double estimate_slack = 1.25;

[[noreturn]] void refuse_deployment(ServingJob job, const Cluster& cluster) {
  const int gpus = std::exchange(job.gpus, 1 << 30);
  const auto least_gpus = [&](const ServingPlan& asked, PoolRole role) {
    for (const ServingPlan& shape : replica_shapes(job, asked)) {
      if (deploy(job, shape, cluster, role).memory.fits) return shape.gpus();
    }
    refuse("workload.plan", "", "no deployment that it allows can hold the model and one request",
           "leave more of the plan to the search, or use shorter requests or GPUs with more memory");
  };
  const int needed = least_gpus(job.plan, PoolRole::decoding) +
                     (job.plan.prefill ? least_gpus(job.plan.prefill_pool(), PoolRole::prefill) : 0);
  refuse("workload.plan", "", fmt::format("no deployment fits in the memory of {} {}", gpus, cluster.node.gpu.name),
         fmt::format("use at least {} GPUs, or a narrower precision", needed));
}

class DeploymentSearcher {
 public:
  DeploymentSearcher(const ServingJob& job, const Allocation& allocation, const Profile& profile,
                     SimulationOptions options, int keep, const Surroundings& surroundings)
      : job_(job),
        hardware_(job, allocation, profile, surroundings),
        options_(std::move(options)),
        keep_(std::max(1, keep)),
        sizes_(job.seeks_fewest_gpus()) {}

  DeploymentSearch run() {
    std::vector<Pace> paces = paces_of(job_, job_.plan, hardware_, options_);
    search_.candidates = static_cast<int>(replica_shapes(job_, job_.plan).size());
    search_.fitting = static_cast<int>(paces.size());
    if (by_throughput()) {
      std::ranges::stable_sort(paces, std::greater{}, [&](const Pace& pace) { return whole_rate(pace, true); });
    }
    const PoolSplits splits(job_, paces, hardware_, options_);
    if (!sizes_) try_splits(splits);
    for (const Pace& pace : paces) {
      if (job_.plan.prefill || is_hopeless(pace)) continue;
      offer(sizes_ ? fewest_replicas(pace.shape()) : all_replicas(pace.shape()));
    }
    if (sizes_) try_splits(splits);
    if (search_.best.empty()) refuse_deployment(job_, cluster());
    return std::move(search_);
  }

 private:
  using Rank = std::tuple<bool, bool, int, double>;

  const Cluster& cluster() const { return hardware_.allocation.cluster(); }
  bool by_throughput() const {
    return (job_.load.open() || job_.load.kind == LoadKind::offline) && job_.plan.replicas == 0;
  }

  // Requests a second of all the GPUs. Without `reads_prompts`, the prompts are read for nothing beside the decoding.
  double whole_rate(const Pace& pace, bool reads_prompts) const {
    const bool limited = job_.load.open() && job_.target && job_.target->tpot;
    const double batch = limited ? pace.batch_within(*job_.target->tpot * 1.05, reads_prompts) : pace.full_batch();
    const double rate = std::min(pace.request_rate(batch, reads_prompts), pace.prompt_rate());
    return rate * replicas_within(job_.gpus, pace.shape(), cluster());
  }

  // Whether it would lose even if its prompts and its decoding did not hold each other up.
  bool is_hopeless(const Pace& pace) const {
    return by_throughput() && rival() && whole_rate(pace, false) * estimate_slack < rival()->requests_per_s;
  }

  std::optional<Rank> offer(std::optional<ServingResult> result) {
    if (!result) return std::nullopt;
    ++search_.simulated;
    const Rank own = rank(*result);
    auto& best = search_.best;
    best.insert(std::ranges::upper_bound(best, own, {}, [&](const auto& kept) { return rank(kept); }),
                std::move(*result));
    if (best.size() > keep_) best.pop_back();
    return own;
  }

  // Simulates the pairs of pools that promise the most, and then moves GPUs between the best pair while that pays.
  void try_splits(const PoolSplits& splits) {
    std::optional<std::pair<Rank, PoolSplit>> best;
    const auto improves = [&](const PoolSplit& split) {
      const ServingPlan plan = split.plan();
      if (sizes_ && rival() && plan.gpus() > rival()->plan.gpus()) return false;
      const std::optional<Rank> own = offer(Service(job_, plan, hardware_, options_).serve());
      if (!own || (best && *own >= best->first)) return false;
      best = {*own, split};
      return true;
    };
    for (const PoolSplit& split : splits.promising(keep_ + spare_splits)) improves(split);
    // Pools that were cut to their load are only grown, and only where they fell short.
    if (!best || (sizes_ && !std::get<0>(best->first))) return;
    const PoolSplit start = best->second;
    for (const int way : {1, -1}) {
      const int stride = way * std::max(1, start.decoders / 16);
      for (int step = 1; step <= most_ratio_steps; ++step) {
        const std::optional<PoolSplit> next = splits.with_decoders(start, start.decoders + step * stride);
        if (!next || !improves(*next)) break;
      }
      if (best->second.decoders != start.decoders) break;
    }
  }

  // Lower is better. Where the load fixes the throughput, latency decides.
  Rank rank(const ServingResult& result) const {
    const bool given_rate =
        !job_.load.open() && (job_.load.kind == LoadKind::poisson || job_.load.kind == LoadKind::arrivals);
    if (!result.meets_target && !result.overloaded) return {true, false, 0, miss(result)};
    const double gpus = job_.plan.replicas > 0 ? result.plan.gpus() : 1;
    const int size = sizes_ || (job_.target && given_rate && job_.plan.replicas > 0) ? result.plan.gpus() : 0;
    return {!result.meets_target, result.overloaded, result.meets_target ? size : 0,
            given_rate && !result.overloaded ? result.request_time.mean.value : gpus / result.output_tokens_per_s};
  }

  // The worse of the two latencies, over its target.
  double miss(const ServingResult& result) const {
    const LatencyTarget& target = *job_.target;
    return std::max(target.ttft ? result.ttft.at(target.statistic) / *target.ttft : 0,
                    target.tpot ? result.tpot.at(target.statistic) / *target.tpot : 0);
  }

  // The one to beat, once enough that meet the target are kept.
  const ServingResult* rival() const {
    return search_.best.size() == keep_ && search_.best.back().meets_target ? &search_.best.back() : nullptr;
  }

  ServingResult serve(ServingPlan plan, int replicas) {
    plan.replicas = replicas;
    return Service(job_, plan, hardware_, options_).serve();
  }

  std::optional<ServingResult> all_replicas(ServingPlan plan) {
    if (job_.plan.replicas == 0) plan.replicas = replicas_within(job_.gpus, plan, cluster());
    if (plan.replicas <= plan.prefill_replicas) return std::nullopt;
    Service service(job_, plan, hardware_, options_);
    // One run at the rival's rate spares the search for this one's highest.
    if (rival() && job_.load.open() && job_.load.kind == LoadKind::poisson && job_.plan.replicas == 0) {
      const ServingLoad load{LoadKind::poisson, job_.load.requests, 0, rival()->load.requests_per_s};
      if (!service.serve(load).meets_target) return std::nullopt;
    }
    return service.serve();
  }

  std::optional<ServingResult> fewest_replicas(const ServingPlan& shape) {
    int high = replicas_within(rival() ? rival()->plan.gpus() : job_.gpus, shape, cluster());
    int low = shape.prefill_replicas;
    if (high <= low) return std::nullopt;
    ServingResult best = serve(shape, high);
    while (best.meets_target && high - low > 1) {
      const int middle = (low + high) / 2;
      ServingResult result = serve(shape, middle);
      (result.meets_target ? high : low) = middle;
      if (result.meets_target) best = std::move(result);
    }
    return best;
  }

  const ServingJob& job_;
  ServingHardware hardware_;
  SimulationOptions options_;
  std::size_t keep_;
  bool sizes_;
  DeploymentSearch search_;
};

}  // namespace

DeploymentSearch search_deployments(const ServingJob& job, const Allocation& allocation, const Profile& profile,
                                    const SimulationOptions& options, int keep, const Surroundings& surroundings) {
  check_serving_job(job, allocation.cluster());
  return DeploymentSearcher(job, allocation, profile, options, keep, surroundings).run();
}

}  // namespace rackcast
