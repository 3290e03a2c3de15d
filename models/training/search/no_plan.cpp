#include "models/training/search/no_plan.hpp"

#include <fmt/core.h>

#include <cmath>

#include "models/training/memory/memory.hpp"
#include "models/training/search/fitting.hpp"

namespace rackcast::training {
namespace {

std::string size_that_fits(TrainingJob larger, PlanRequest request, const Cluster& cluster, const Profile& profile) {
  request.data = request.shard_group = {};
  for (larger.gpus *= 2; larger.gpus <= 1 << 17; larger.gpus *= 2) {
    // The batch must not be what rules a size out.
    larger.global_batch *= 2;
    const PlanSpace space(request, larger, cluster.node, {});
    const Trials trials(larger, cluster, profile, {});
    if (Fitter(space, trials).find_allowances()) return fmt::format("{} GPUs would do", larger.gpus);
  }
  return "no number of these GPUs would do: free more of the plan, or shorten sequence_length";
}

}  // namespace

void refuse_search(const TrainingJob& job, const PlanRequest& request, const Cluster& cluster, const Profile& profile,
                   const JobRange& range, Bytes least_memory) {
  if (std::isinf(least_memory.value)) {
    // With the searched keys at their usual values, the fault names a stated one.
    complete_plan(request, job);
    refuse("workload.plan", "",
           fmt::format("no plan with its stated keys runs the batch on {} {} GPUs",
                       range.idle_gpus ? "at most" : "exactly", job.gpus),
           "free more of the plan, or change global_batch");
  }
  const Gpu& gpu = cluster.node.gpu;
  refuse("workload.plan", "\"auto\"",
         fmt::format("no plan fits on {} {}: the leanest needs {:.1f} GiB a GPU, and {:.1f} are usable", job.gpus,
                     gpu.name, least_memory / gibibytes(1), usable_memory(gpu.memory) / gibibytes(1)),
         size_that_fits(job, request, cluster, profile));
}

}  // namespace rackcast::training
