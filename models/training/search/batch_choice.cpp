// Picks a batch for a stated plan.

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "models/training/launch/rules.hpp"
#include "models/training/search/plan_space.hpp"

namespace rackcast {

FoundPlan best_batch(TrainingJob job, const PlanRequest& request, std::int64_t least_batch, const Cluster& cluster,
                     const Profile& profile, const SimulationOptions& options) {
  const std::int64_t most_batch = job.global_batch;
  // Every plan can run this batch, so any fault here is another key's.
  job.global_batch = std::int64_t{2} * job.gpus * request.micro_batch.value_or(1);
  const Plan plan = complete_plan(request, job);
  const std::vector<std::int64_t> batches = training::batches_to_try(plan, least_batch, most_batch);
  if (batches.empty()) {
    const std::int64_t unit = std::int64_t{plan.data} * plan.micro_batch;
    refuse("workload.global_batch", fmt::format(R"({{"from": {}, "to": {}}})", least_batch, most_batch),
           fmt::format("no batch in it divides into micro-batches of {} on {} replicas", plan.micro_batch, plan.data),
           fmt::format("widen it to {}", (most_batch / unit + 1) * unit));
  }

  const LaunchRules rules(job.software.base, cluster.node);
  std::vector<FoundPlan> tried;
  for (const std::int64_t batch : batches) {
    job.global_batch = batch;
    if (const std::optional<Fault> fault = plan_fault(plan, job)) {
      // The first is the largest, and a smaller one has no fewer faults.
      if (tried.empty()) throw InputError(*fault);
      continue;
    }
    tried.push_back({simulate_training(job, plan, cluster, profile, options.for_search()), job});
  }
  FoundPlan best = *std::ranges::min_element(tried, {}, [&](const FoundPlan& found) {
    return std::tuple(!found.memory.fits, rules.broken(found.job, plan) != 0, time_a_sequence(found));
  });
  if (!options.differs_from_search()) return best;
  return {simulate_training(best.job, plan, cluster, profile, options), best.job};
}

}  // namespace rackcast
