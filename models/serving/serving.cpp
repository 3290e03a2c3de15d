#include "models/serving/serving.hpp"

#include <fmt/core.h>

#include <optional>
#include <tuple>

#include "models/flows/chosen_network.hpp"
#include "models/layers/layer_stack.hpp"
#include "models/neighbours/neighbourhood.hpp"
#include "models/serving/service.hpp"
#include "sim/arithmetic.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// Wider tensor groups and deeper pipelines than this are not searched.
constexpr int widest_searched_tensor = 64;
constexpr int deepest_searched_pipeline = 16;

// A load runs through many of the neighbours' steps, so one moment will do. It has no length that is known beforehand.
Surroundings neighbours_of_a_service(const SimulationOptions& options) {
  constexpr Seconds usual_run{10};
  return options.neighbours ? options.neighbours->surroundings({}, {}, usual_run) : Surroundings{};
}

// The shapes of one replica that the job's plan allows within `gpus`, smallest first.
std::vector<ServingPlan> replica_shapes(const ServingJob& job, int gpus) {
  const Transformer& model = job.model;
  const ServingPlan& asked = job.plan;
  const int replicas = std::max(asked.replicas, asked.prefill_replicas + 1);
  const auto stated_or = [](int stated, const std::vector<int>& all) { return stated > 0 ? std::vector{stated} : all; };
  const layers::LayerStack stack(model);
  std::vector<ServingPlan> shapes;
  for (const int tensor : stated_or(asked.tensor, divisors(model.heads))) {
    if (asked.tensor == 0 && (tensor > widest_searched_tensor || tensor % std::max(1, asked.expert) != 0)) continue;
    const bool splits = asked.tensor > 0 || !stack.split_fault({.tensor = tensor});
    const bool spans = model.experts && tensor > 1 && tensor <= model.experts->count;
    for (const int pipeline : stated_or(asked.pipeline, {1, 2, 3, 4, 8, deepest_searched_pipeline})) {
      if (1.0 * tensor * pipeline * replicas > gpus || (asked.pipeline == 0 && pipeline > model.layers)) continue;
      for (const int expert : stated_or(asked.expert, spans ? std::vector{1, tensor} : std::vector{1})) {
        const bool may_own = model.experts && expert == tensor && tensor > 1;
        for (const bool own_requests : {false, true}) {
          if (asked.data_parallel_attention.value_or(own_requests) != own_requests ||
              !(own_requests ? may_own : splits)) {
            continue;
          }
          shapes.push_back({tensor, pipeline, expert, replicas, asked.prefill_replicas, own_requests});
        }
      }
    }
  }
  std::ranges::stable_sort(shapes, {}, &ServingPlan::replica_gpus);
  return shapes;
}

[[noreturn]] void refuse_deployment(ServingJob job, const Cluster& cluster) {
  const int gpus = std::exchange(job.gpus, 1 << 30);
  for (const ServingPlan& shape : replica_shapes(job, job.gpus)) {
    if (!deploy(job, shape, cluster).memory.fits) continue;
    refuse("workload.plan", "", fmt::format("no deployment fits in the memory of {} {}", gpus, cluster.node.gpu.name),
           fmt::format("use at least {} GPUs, or a narrower precision", shape.gpus()));
  }
  refuse("workload.plan", "", "no deployment that it allows can hold the model and one request",
         "leave more of the plan to the search, or use shorter requests or GPUs with more memory");
}

class DeploymentSearcher {
 public:
  DeploymentSearcher(const ServingJob& job, const Allocation& allocation, const Profile& profile,
                     const SimulationOptions& options, int keep, const Surroundings& surroundings)
      : job_(job),
        hardware_(job, allocation, profile, surroundings),
        options_(options),
        keep_(std::max(1, keep)),
        sizes_(job.seeks_fewest_gpus()) {}

  DeploymentSearch run() {
    const Cluster& cluster = hardware_.allocation.cluster();
    for (const ServingPlan& shape : replica_shapes(job_, job_.gpus)) {
      ++search_.candidates;
      // Without NICs, a replica must stay inside a scale-up domain.
      const bool crosses = cluster.node.local_gpus() % shape.replica_gpus() != 0;
      if (crosses && cluster.gpus() > cluster.node.local_gpus() && !cluster.has_fabric()) continue;
      if (!deploy(job_, shape, cluster).memory.fits) continue;
      ++search_.fitting;
      if (std::optional<ServingResult> result = sizes_ ? fewest_replicas(shape) : all_replicas(shape)) {
        auto& best = search_.best;
        best.insert(std::ranges::upper_bound(best, rank(*result), {}, [&](const auto& kept) { return rank(kept); }),
                    std::move(*result));
        if (best.size() > keep_) best.pop_back();
      }
    }
    if (search_.best.empty()) refuse_deployment(job_, cluster);
    return std::move(search_);
  }

 private:
  // Lower is better. Where the load fixes the throughput, latency decides.
  std::tuple<bool, bool, int, double> rank(const ServingResult& result) const {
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
    if (job_.plan.replicas == 0) plan.replicas = job_.gpus / plan.replica_gpus();
    Service service(job_, plan, hardware_, options_);
    // One run at the rival's rate spares the search for this one's highest.
    if (rival() && job_.load.open() && job_.load.kind == LoadKind::poisson && job_.plan.replicas == 0) {
      const ServingLoad load{LoadKind::poisson, job_.load.requests, 0, rival()->load.requests_per_s};
      if (!service.serve(load).meets_target) return std::nullopt;
    }
    return service.serve();
  }

  std::optional<ServingResult> fewest_replicas(const ServingPlan& shape) {
    int high = (rival() ? rival()->plan.gpus() : job_.gpus) / shape.replica_gpus();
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

Seconds Latency::at(Statistic statistic) const {
  if (statistic == Statistic::mean) return mean;
  return statistic == Statistic::p50 ? p50 : p99;
}

ServingResult simulate_serving(const ServingJob& job, const Cluster& cluster, const Profile& profile,
                               const SimulationOptions& options) {
  return simulate_serving(job, *nodes_for(cluster, profile, options), profile, options,
                          neighbours_of_a_service(options));
}

ServingResult simulate_serving(const ServingJob& job, const Allocation& allocation, const Profile& profile,
                               const SimulationOptions& options, const Surroundings& surroundings) {
  if (job.plan.open())
    return std::move(search_deployments(job, allocation, profile, options, 1, surroundings).best.front());
  check_serving_job(job, allocation.cluster());
  const Surroundings chosen = on_chosen_network(allocation, options, surroundings);
  const ServingHardware hardware(job, allocation, profile, chosen);
  return Service(job, job.plan, hardware, options).serve();
}

DeploymentSearch search_deployments(const ServingJob& job, const Cluster& cluster, const Profile& profile,
                                    const SimulationOptions& options, int keep) {
  return search_deployments(job, *nodes_for(cluster, profile, options), profile, options, keep,
                            neighbours_of_a_service(options));
}

DeploymentSearch search_deployments(const ServingJob& job, const Allocation& allocation, const Profile& profile,
                                    const SimulationOptions& options, int keep, const Surroundings& surroundings) {
  check_serving_job(job, allocation.cluster());
  return DeploymentSearcher(job, allocation, profile, options, keep, surroundings).run();
}

std::string describe_plan(const ServingPlan& plan) {
  std::string shape = fmt::format("tensor {}", plan.tensor);
  if (plan.pipeline > 1) shape += fmt::format(", pipeline {}", plan.pipeline);
  if (plan.expert > 1) shape += fmt::format(", expert {}", plan.expert);
  if (plan.data_parallel_attention.value_or(false)) shape += ", data-parallel attention";
  if (plan.prefill_replicas > 0) {
    return fmt::format("{} prefill and {} decode replicas of {}", plan.prefill_replicas,
                       plan.replicas - plan.prefill_replicas, shape);
  }
  return fmt::format("{} replica{} of {}", plan.replicas, plan.replicas == 1 ? "" : "s", shape);
}

}  // namespace rackcast
