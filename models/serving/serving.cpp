#include "models/serving/serving.hpp"

#include <fmt/core.h>

#include "models/flows/chosen_network.hpp"
#include "models/neighbours/neighbourhood.hpp"
#include "models/serving/service.hpp"

namespace rackcast {
namespace {

// A load runs through many of the neighbours' steps, so one moment will do. It has no length that is known beforehand.
Surroundings neighbours_of_a_service(const SimulationOptions& options) {
  constexpr Seconds usual_run{10};
  return options.neighbours ? options.neighbours->surroundings({}, {}, usual_run) : Surroundings{};
}

std::string describe_shape(const ServingPlan& plan) {
  std::string shape = fmt::format("tensor {}", plan.tensor);
  if (plan.pipeline > 1) shape += fmt::format(", pipeline {}", plan.pipeline);
  if (plan.expert > 1) shape += fmt::format(", expert {}", plan.expert);
  if (plan.data_parallel_attention.value_or(false)) shape += ", data-parallel attention";
  return shape;
}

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

ServingResult simulate_serving_roughly(const ServingJob& job, const Cluster& cluster, const Profile& profile,
                                       const SimulationOptions& options) {
  if (job.plan.open() || job.load.open()) return simulate_serving(job, cluster, profile, options);
  const std::shared_ptr<const Allocation> nodes = nodes_for(cluster, profile, options);
  const Surroundings alone;
  const ServingHardware hardware(job, *nodes, profile, alone);
  Service service(job, job.plan, hardware, options);
  service.be_rough();
  return service.serve();
}

std::string describe_plan(const ServingPlan& plan) {
  const std::string shape = describe_shape(plan);
  const auto plural = [](int count) { return count == 1 ? "" : "s"; };
  if (plan.prefill) {
    return fmt::format("{} prefill replica{} of {}; {} decoding of {}", plan.prefill->replicas,
                       plural(plan.prefill->replicas), describe_shape(plan.prefill_pool()), plan.replicas, shape);
  }
  if (plan.prefill_replicas > 0) {
    return fmt::format("{} prefill and {} decode replicas of {}", plan.prefill_replicas,
                       plan.replicas - plan.prefill_replicas, shape);
  }
  return fmt::format("{} replica{} of {}", plan.replicas, plural(plan.replicas), shape);
}

}  // namespace rackcast
