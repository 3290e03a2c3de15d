#include "models/training/training.hpp"

#include <fmt/core.h>

#include "models/training/memory.hpp"
#include "models/training/step_timer.hpp"

namespace rackcast {

TrainingResult simulate_plan(const Setting& setting, const Plan& plan) {
  const PlannedStep planned(setting, plan);
  TrainingResult result = time_step(planned.model);
  if (!result.memory.fits) {
    const Bytes unit = gibibytes(1);
    result.warnings.push_back(fmt::format(
        "the plan does not fit in memory: it needs {:.1f} GiB, and {:.1f} of the GPU's {:.1f} are left beside the "
        "allocator, CUDA and NCCL",
        result.memory.peak() / unit, usable_memory(result.memory.capacity) / unit, result.memory.capacity / unit));
  }
  return result;
}

TrainingResult simulate_training(const TrainingJob& job, const Plan& plan, const Cluster& cluster,
                                 const Profile& profile, const SimulationOptions& options) {
  return simulate_plan(Setting(job, cluster, profile, options), plan);
}

}  // namespace rackcast
